/*
 * Self-measurement: a thread counts regions of its own code.
 *
 *     pcollect_self_open(&self, "cycles:u, instructions:u", NULL, &error);
 *     pcollect_self_read(self, &readings, &error);
 *     work();
 *     pcollect_self_read(self, &readings, &error);     readings[0].count is work()'s cycles
 *     pcollect_self_close(self);
 *
 * Results and errors are as in <pcollect/pcollect.h>.
 */
#ifndef PCOLLECT_SELF_H
#define PCOLLECT_SELF_H

#include <pcollect/pcollect.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pcollect_self;

/* Starts counting a list of specs on the calling thread, without the threads and children that it
 * starts. Of `options`, which may be NULL, the plugins and on_log are used. On failure *self is
 * NULL. */
PCOLLECT_API int pcollect_self_open(struct pcollect_self **self, const char *specs,
                                    const struct pcollect_options *options,
                                    struct pcollect_error *error);

/* The same for a config of one counting group that names no target: the way to have filters,
 * alternatives, optional events and metrics. Its intervals and outputs are not used. */
PCOLLECT_API int pcollect_self_open_config(struct pcollect_self **self,
                                           const struct pcollect_config *config,
                                           const struct pcollect_options *options,
                                           struct pcollect_error *error);

/* Gives what was counted since the last read, or since the start, and returns the number of
 * readings: the events in their order, then the metrics. They last until the next call on `self`.
 * It makes no system call where the PMU allows that, and otherwise one for each kernel group. */
PCOLLECT_API int pcollect_self_read(struct pcollect_self *self,
                                    const struct pcollect_reading **readings,
                                    struct pcollect_error *error);

/* One for each reading of the last read, with its reason. They last as long as the readings. */
PCOLLECT_API const struct pcollect_detail *const *
pcollect_self_details(const struct pcollect_self *self);

/* How often so far a kernel group has been read from its registers, with no system call. Since
 * 0.2.0. */
PCOLLECT_API uint64_t pcollect_self_register_reads(const struct pcollect_self *self);

PCOLLECT_API void pcollect_self_close(struct pcollect_self *self);

#ifdef __cplusplus
}
#endif
#endif
