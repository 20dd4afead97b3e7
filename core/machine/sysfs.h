/* Files under the sysfs root, where "kernel/tracing" is tracefs wherever that can be had.
 * Failures are negative errnos: for tracefs as a whole, -EACCES or -ENODEV. */
#ifndef CORE_MACHINE_SYSFS_H
#define CORE_MACHINE_SYSFS_H

#include "lib/base/buffer.h"

#define PC_PMU_DIRECTORY "bus/event_source/devices"
#define PC_TRACING_DIRECTORY "kernel/tracing"

struct pc_sysfs {
    int root;
    bool live;
    bool tracefs_sought;
    int tracefs; /* a descriptor or a negative errno */
};

int pc_sysfs_init(struct pc_sysfs *sysfs, const char *root); /* NULL: this machine */
void pc_sysfs_close(struct pc_sysfs *sysfs);

int pc_sysfs_open(struct pc_sysfs *sysfs, const char *path);
int pc_sysfs_read_text(struct pc_sysfs *sysfs, const char *path, char *text, size_t size);
int pc_sysfs_read_file(struct pc_sysfs *sysfs, const char *path, struct pc_buffer *buffer,
                       size_t limit);
int pc_sysfs_list(struct pc_sysfs *sysfs, const char *path,
                  int (*visit)(void *context, const char *name), void *context);

#endif
