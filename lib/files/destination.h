/* What a stream's `path` names: a file, a FIFO, a device or an inherited descriptor. Failures
 * without a message are negative errnos. */
#ifndef LIB_FILES_DESTINATION_H
#define LIB_FILES_DESTINATION_H

#include "lib/files/path.h"

#include <sys/types.h>

#define PC_KEEP_ALL UINT64_MAX

/* How to write without blocking, and without changing a descriptor that others share. */
enum pc_write_method { PC_WRITE_PLAIN, PC_WRITE_SEND, PC_WRITE_AFTER_POLL };

struct pc_file_policy {
    bool recording, append;
    bool documents;                      /* each piece that is written is a whole file */
    uint64_t rotate_size, rotate_age_ns; /* 0: never */
    uint64_t keep;                       /* how many rotated files to keep, or PC_KEEP_ALL */
};

static inline bool pc_rotates(const struct pc_file_policy *policy)
{
    return policy->rotate_size || policy->rotate_age_ns;
}

struct pc_destination {
    struct pc_file_policy policy;
    struct pc_path path; /* of an inherited descriptor, only `exists` and `status` */
    int inherited;       /* or -1 */
    int fd;              /* -1 while a FIFO has no reader, or the next file is yet to be made */
    int claim;           /* on the file's name, or -1 */
    unsigned owner;      /* of that claim */
    ino_t inode;         /* of the file that was last opened by name */
    enum pc_write_method method;
    bool is_file; /* a regular one with a name, which can be emptied and moved */
    bool terminal;
    bool provisional; /* made for a run that has not started yet */
};

#define PC_NO_DESTINATION                                                                          \
    ((struct pc_destination){.path.directory = -1, .inherited = -1, .fd = -1, .claim = -1})

/* The inherited descriptor that a path such as "-" or "/dev/stderr" stands for, or -1. */
int pc_descriptor_named(const char *text);

/* Changes nothing, and fails as opening would. Call pc_destination_close even after a failure. */
int pc_destination_find(struct pc_destination *destination, const char *text,
                        const struct pc_file_policy *policy, struct pcollect_error *error);
/* Would outputs to the two write into the same file? */
bool pc_destinations_clash(const struct pc_destination *one, const struct pc_destination *other);
/* Do the two have the same file name or descriptor? It reads no field that writing changes, so a
 * writer's thread may be running. */
bool pc_destinations_match(const struct pc_destination *one, const struct pc_destination *other);

/* Claims a file for `owner`, as lib/files/claim.h says. It does not empty or move one that exists:
 * pc_take_over_file does that. */
int pc_destination_open(struct pc_destination *destination, unsigned owner,
                        struct pcollect_error *error);
int pc_destination_close(struct pc_destination *destination);

/* Writes some of the bytes, or gives -EAGAIN. Only a disk can make it wait. */
ssize_t pc_destination_write(struct pc_destination *destination, const void *data, size_t length,
                             bool signals_blocked);
void pc_destination_wait(const struct pc_destination *destination, int timeout_ms);

/* Takes back the last bytes written, where that can be done. */
bool pc_destination_retract(const struct pc_destination *destination, size_t length);

#endif
