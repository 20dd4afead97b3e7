/* The names and maps of processes that already run, as the records that the kernel would have
 * written. A process that ends meanwhile, or that we may not look at, is passed over. */
#ifndef LIB_RECORDING_PROCESSES_H
#define LIB_RECORDING_PROCESSES_H

#include "lib/base/buffer.h"

#include <stdint.h>
#include <sys/types.h>

struct pc_process_listing {
    struct pc_buffer *out;
    uint64_t event_id;     /* that the records bear */
    bool with_data_maps;   /* private maps of files too, and not only code */
    bool with_descendants; /* of each process that is listed */
    void (*on_thread)(void *context, pid_t pid, pid_t tid);
    void *context;
};

/* Each returns 0 or a negative errno. */
int pc_record_all_processes(const struct pc_process_listing *listing);
int pc_record_processes_of(const struct pc_process_listing *listing, const pid_t *threads,
                           size_t count);
int pc_record_children_of(const struct pc_process_listing *listing, pid_t pid, pid_t tid);

#endif
