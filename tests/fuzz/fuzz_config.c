/* The input is an INI file. */
#include "lib/config/ini.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_error error = {0};
    struct pcollect_config *config;
    char *text = fuzz_text(data, size);
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    pcollect_config_set_variables(config, fuzz_lookup, NULL);
    if (fuzz_accepted(pc_ini_parse(config, text, size, FUZZ_CONFIG_PATH, &error), &error))
        fuzz_round_trip(config);
    else
        REQUIRE(strncmp(error.message, FUZZ_CONFIG_PATH ":", strlen(FUZZ_CONFIG_PATH ":")) == 0);
    pcollect_config_free(config);
    free(text);
    return 0;
}
