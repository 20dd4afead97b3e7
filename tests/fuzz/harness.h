/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include <pcollect/pcollect.h>

#define FUZZ_CONFIG_PATH "/fuzz.ini" /* only a name: it is never opened */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

/* The input with a NUL after it, to be freed. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Requires success, or a refusal that blames the config and gives a reason. True on success. */
bool fuzz_accepted(int result, const struct pcollect_error *error);

/* Requires that the printed config reads back to the same settings, or is refused as it was. */
void fuzz_round_trip(const struct pcollect_config *config);

/* For pcollect_config_set_variables. */
const char *fuzz_lookup(void *context, const char *name);

/* A directory of this process's own, which is removed when it exits. */
const char *fuzz_directory(void);

/* Writes a file there, or removes it if `data` is NULL. Its path lasts until the next call. */
const char *fuzz_put_file(const char *name, const void *data, size_t size);

/* libFuzzer keeps pointers into every library that it has seen. */
void fuzz_keep_plugins_loaded(void);

#endif
