/* Plans events for a made-up machine, whose files come from the input. It opens no event. */
#ifndef TESTS_FUZZ_MACHINE_H
#define TESTS_FUZZ_MACHINE_H

#include "tests/fuzz/harness.h"

#define DEVICES "bus/event_source/devices/"

struct fuzz_file {
    const char *path;
    const char *text; /* unless the input has another; NULL: absent */
};

/* Each target has its own. It ends with a NULL path. */
extern const struct fuzz_file fuzz_files[];

/* The input is a run of "\n@PATH TEXT". It can fill only the files that are listed, so it never
 * chooses a path. "events", "filter", "functions" and "list" are not files: they say what to plan,
 * and which events to list. */
void fuzz_machine(const uint8_t *data, size_t size);

#endif
