/* The input is the key `resource` of an otlp output. */
#include "lib/base/escape.h"
#include "plugins/outputs/otlp/resource.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pcollect_error error = {0};
    struct pc_otlp_resource resource = {0};
    char *text = fuzz_text(data, size);
    if (fuzz_accepted(pc_otlp_resource_parse(&resource, text, &error), &error)) {
        pc_otlp_resource_complete(&resource, &(struct pcollect_run){0}, "host", "1");
        REQUIRE(resource.count >= 4 && resource.count <= PC_OTLP_MOST_ATTRIBUTES);
        for (size_t i = 0; i < resource.count; i++)
            REQUIRE(resource.attributes[i].name[0] && pc_is_harmless(resource.attributes[i].value));
    }
    pc_arena_free(&resource.arena);
    free(text);
    return 0;
}
