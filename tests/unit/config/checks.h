/* cmocka, and small things for the tests of configs, specs and expressions. */
#ifndef TESTS_UNIT_CONFIG_CHECKS_H
#define TESTS_UNIT_CONFIG_CHECKS_H

#include "lib/base/vector.h"

#include <errno.h>
#include <pcollect/pcollect.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* An input, and part of the message that it must be refused with. */
struct refusal {
    const char *input, *message;
};

static inline void assert_refused(int result, const struct pcollect_error *error,
                                  struct refusal refusal)
{
    if (result != -EINVAL || error->code != -EINVAL || !strstr(error->message, refusal.message))
        fail_msg("%.300s\ngave %d, %s\nwanted: %s", refusal.input, result,
                 result ? error->message : "success", refusal.message);
}

/* A seeded number below `limit`. */
static inline size_t pick(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*seed >> 33) % limit;
}

#define ANY(seed, array) (array)[pick(seed, PC_COUNT(array))]

#endif
