/* libpfm4, kept apart: its state belongs to the whole process, and its header brings a
 * perf_event_attr that clashes with the kernel's. */
#ifndef PLUGINS_PFM_LIBRARY_H
#define PLUGINS_PFM_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

/* Call the others only between a successful pc_pfm_acquire and its pc_pfm_release. */
bool pc_pfm_acquire(void);
void pc_pfm_release(void);

struct pc_pfm_code {
    uint32_t type;
    uint64_t config, config1, config2;
    bool limits_privilege; /* the name has libpfm4's own u or k */
};

/* Visits the name's code on each unit of this machine that has it, and returns the first result
 * other than 0. If it is a known event but wrong, sets *problem to why. */
int pc_pfm_encode(const char *name, int (*visit)(void *context, struct pc_pfm_code code),
                  void *context, const char **problem);

/* Visits each EVENT or EVENT.MASK of each unit. */
int pc_pfm_each(int (*visit)(void *context, const char *name, const char *description),
                void *context);

#endif
