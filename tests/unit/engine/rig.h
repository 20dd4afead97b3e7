/* An engine on the scripted kernel and a made-up machine, whose intervals end when the test says.
 */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "tests/unit/engine/scripted_kernel.h"

#include <cmocka.h>
#include <errno.h>
#include <pcollect/pcollect.h>
#include <string.h>

enum { MOST_READINGS = 256 };

struct rig_reading {
    struct pcollect_reading reading;
    struct pcollect_scope scope;
    char name[64];
};

struct rig {
    char sysfs[64];
    bool with_command;
    bool probing; /* plans with the kernel's help, on this machine's sysfs */
    struct pcollect_engine *engine;
    struct pcollect_error error;
    struct rig_reading readings[MOST_READINGS];
    size_t count;
    char log[4096];
    uint64_t device_value; /* what the event "device32" reads */
    int device_result;
};

extern struct rig rig;

/* The machine starts with CPUs 0-7, four to a package, and a core PMU. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

/* Writes a file of the machine's sysfs, or of one of its PMUs. */
void rig_file(const char *path, const char *text);
void rig_pmu(const char *pmu, const char *file, const char *text);
void rig_make_hybrid(void);

/* Besides the installed sources, "hwN" is raw event N on any machine, and "device32" a device. */
int rig_try_start(const char *text);
void rig_start(const char *config);
void rig_tick(void);

const struct pcollect_reading *rig_reading(const char *name);
void rig_expect(const char *name, uint64_t count, enum pcollect_status status);
#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

#endif
