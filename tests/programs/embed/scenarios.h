/* Whole uses of the library, for tests that run them under faults or on several threads. */
#ifndef TESTS_PROGRAMS_EMBED_SCENARIOS_H
#define TESTS_PROGRAMS_EMBED_SCENARIOS_H

#include <pcollect/pcollect.h>

/* What a host saw. Two runs that both succeed without doubts must have the same digest. */
struct outcome {
    int result;
    struct pcollect_error error;
    uint64_t digest;
    unsigned doubts; /* warnings, and readings that are not ok */
};

/*
 * `path` is a config file, in which an event named "calls" must count getppid(). It is started,
 * resumed, paused and read if it has `paused`, scraped if it has an [output scrape], reloaded and
 * stopped, unless `name` says otherwise:
 *   replay   the same, and then reads the recording at PATH.data
 *   threadless  the same as the first, in a host that allows no threads
 *   plan     checks the config for the sysfs tree at PATH.sysfs
 *   inspect  the same, and also prints the config, lists events and describes the machine
 *   repeat   makes each run that the config asks for, with no child
 *   self     measures the calling thread
 */
void play(const char *name, const char *path, struct outcome *outcome);

#endif
