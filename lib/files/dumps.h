/* The files of a flight recorder: PATH.20270103T013716.123Z. Each is written under a hidden name
 * and gets its own only when it is whole. Messages give the cause, and the caller adds the path. */
#ifndef LIB_FILES_DUMPS_H
#define LIB_FILES_DUMPS_H

#include "lib/base/vector.h"
#include "lib/files/path.h"

struct pc_dump_names {
    char final[PATH_MAX], hidden[PATH_MAX];
};

/* Those of this run that may be removed again, the oldest first. A zeroed list is empty. */
struct pc_dump_files {
    PC_VECTOR(char *) paths;
};

/* Finds names for that date which no file has. It changes nothing, and fails as writing would. */
int pc_dump_name(struct pc_dump_names *names, const char *path, uint64_t wall_ns,
                 struct pcollect_error *error);
int pc_dump_publish(const struct pc_dump_names *names, struct pcollect_error *error);
void pc_dump_discard(const struct pc_dump_names *names);

/* Adds a file, and removes the oldest past `keep`. Returns how many that were, or -ENOMEM. */
int pc_dump_files_add(struct pc_dump_files *files, const char *path, uint64_t keep);
void pc_dump_files_free(struct pc_dump_files *files);

#endif
