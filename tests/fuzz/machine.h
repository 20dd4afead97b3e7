/* Plans events for a made-up machine, whose files come from the input. It opens no event. */
#ifndef TESTS_FUZZ_MACHINE_H
#define TESTS_FUZZ_MACHINE_H

#include "tests/fuzz/harness.h"

#define DEVICES "bus/event_source/devices/"

struct fuzz_file {
    const char *path;
    const char *text; /* unless the input has another; NULL: absent */
};

/* The input is a run of "\n@PATH TEXT". It can fill only the files that are listed, so it never
 * chooses a path. "events" and "filter" are not files but go to the config. */
void fuzz_machine(const struct fuzz_file *files, size_t count, const uint8_t *data, size_t size);

#endif
