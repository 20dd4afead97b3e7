/* Configs and settings for tests. Each lasts until the next one of its kind is asked for. */
#ifndef TESTS_UNIT_CONFIG_HELPERS_H
#define TESTS_UNIT_CONFIG_HELPERS_H

#include "lib/config/settings.h"
#include "tests/unit/config/checks.h"

/* Its variables are RACK=r12, EMPTY= and AWKWARD="; ${RACK}. */
struct pcollect_config *new_config(void);

/* These fail the test if the config is refused. */
const struct pc_settings *settings_of(const struct pcollect_config *config);
const struct pc_settings *compile(const char *text);
const char *printed(const struct pcollect_config *config);

/* Everything in the settings but their origins, to be freed. */
char *summary(const struct pc_settings *settings);
void assert_same_settings(const char *text, const char *clean);

void assert_each_refused(const struct refusal *refusals, size_t count);

int free_leftovers(void **state);

#endif
