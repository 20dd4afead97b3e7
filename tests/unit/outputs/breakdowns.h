/* Made-up intervals with any keys. A test adds readings, scope by scope, and then delivers them. */
#ifndef TESTS_UNIT_OUTPUTS_BREAKDOWNS_H
#define TESTS_UNIT_OUTPUTS_BREAKDOWNS_H

#include "lib/base/histogram.h"
#include "tests/unit/outputs/rig.h"

extern const struct pcollect_quantity written, /* bytes, by fd */
    calls, balance,                            /* a plain count, and a signed one */
    waits, returns,                            /* histograms: of ns by fd, and a signed one */
    share;                                     /* a metric */

#define QUANTITIES(...) ((const struct pcollect_quantity *const[]){__VA_ARGS__, NULL})

/* These last until the test ends. */
struct pcollect_scope *of_process(int process, const char *comm);
struct pcollect_scope *of_comm(const char *comm);
struct pcollect_scope *by_number(struct pcollect_scope *scope, int64_t fd);
struct pcollect_scope *by_text(struct pcollect_scope *scope, const char *name, const char *text);
struct pcollect_scope *no_keys(void);
struct pcollect_scope *the_other(unsigned keys);

/* They return the reading's detail, which the test may change. */
struct pcollect_detail *add_count(const struct pcollect_scope *scope,
                                  const struct pcollect_quantity *quantity, int64_t count,
                                  int64_t total);
struct pcollect_detail *add_values(const struct pcollect_scope *scope,
                                   const struct pcollect_quantity *quantity, const int64_t *values,
                                   size_t count);
#define ADD_VALUES(scope, quantity, ...)                                                           \
    add_values(scope, quantity, (const int64_t[]){__VA_ARGS__},                                    \
               PC_COUNT(((const int64_t[]){__VA_ARGS__})))
void mark_last(enum pcollect_status status, const char *reason);

/* Each interval has a layout of its own. */
void deliver(void);

int breakdown_tear_down(void **state);
#define BREAKDOWN_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, breakdown_tear_down)

#endif
