/* Outputs without an engine: a test gives a config and made-up readings, in a scratch directory. */
#ifndef TESTS_UNIT_OUTPUTS_RIG_H
#define TESTS_UNIT_OUTPUTS_RIG_H

#include "core/routes/router.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RIG_GROUPS = 4, RIG_QUANTITIES = 32, RIG_READINGS = 1000 };

struct generation {
    struct pc_settings settings;
    struct pc_registry registry;
    struct pc_router *outputs;
    struct pcollect_group groups[RIG_GROUPS];
    const struct pcollect_group *group_list[RIG_GROUPS];
};

struct rig {
    struct pc_context context;
    struct generation *now;
    struct pcollect_error error;
    struct pc_buffer log, file;
    char directory[64];
    struct pcollect_detail usual[RIG_READINGS];
    struct pcollect_scope scopes[RIG_READINGS];
    /* A test may set these before it opens a config. */
    const struct pcollect_quantity *const *quantities; /* of every group; NULL ends them */
    unsigned per;
    /* And these before it delivers. A NULL detail follows from its reading. */
    const struct pcollect_detail *details[RIG_READINGS];
    uint64_t gaps[RIG_QUANTITIES];
};

extern struct rig rig;

/* The format "binary" is a recording of counts: "<", each first reading's count and ";", ">".
 * The format "plain" has a line for each reading, and knows only what ABI 1.0 has. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* With outputs already open, these are a reload. rig_start also commits, and must succeed. */
int rig_open(const char *format, ...) PCOLLECT_PRINTF(1, 2);
void rig_start(const char *format, ...) PCOLLECT_PRINTF(1, 2);
int rig_stop(void);
void rig_abandon(void);

/* Delivers these readings of the first group. Its quantities default to the first scope's. */
void rig_deliver(const struct pcollect_reading *readings, size_t count, bool last);
/* Delivers `rows` readings of one counter. */
void rig_count(uint64_t count, size_t rows);
void rig_dispatch(int timeout_ms);

const char *rig_read(const char *path); /* NULL if there is no such file */
void rig_write(const char *path, const char *text);
size_t rig_occurrences(const char *text, const char *part);
size_t rig_logged(const char *part);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!rig_occurrences(text, part))                                                          \
            fail_msg("no \"%s\" in \"%s\"", part, text);                                           \
    } while (0)

#endif
