/* Ending the engine without waiting for the kernel to dismantle many tracepoints. */
#ifndef CLI_TEARDOWN_H
#define CLI_TEARDOWN_H

#include <pcollect/pcollect.h>

/* As pcollect_engine_free, for a process that is about to exit. */
void pc_tear_down(struct pcollect_engine *engine);

#endif
