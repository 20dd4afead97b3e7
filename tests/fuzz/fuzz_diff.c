/* The input is a file of counts, which is compared with a known one or with itself. */
#include "cli/process.h"
#include "cli/view/commands.h"
#include "tests/fuzz/harness.h"

#include <string.h>

static const char known[] = "time,run,group,event,metric,value,total,unit,status\n"
                            "1,1,stat,cs,,10,10,,ok\n"
                            "2,2,stat,cs,,12,12,,ok\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *other;
    if (!other) {
        fuzz_keep_plugins_loaded();
        pc_process_begin("../" PLUGINS_IN_BUILD);
        other = strdup(fuzz_put_file("known.csv", known, strlen(known)));
    }
    const char *path = fuzz_put_file("counts", size ? data : (const uint8_t *)"", size);
    const char *words[] = {size % 2 ? other : path, path,    "-o",     "/dev/null",
                           "--fail-above",          "cs=5%", "--json", NULL};
    int count = (int)PC_COUNT(words) - 1 - (int)(size / 2 % 2);
    words[count] = NULL;

    struct pc_arguments arguments;
    REQUIRE(pc_arguments_parse(&arguments, &pc_diff_subcommand, count, (char **)words, 0, NULL) ==
            0);
    int status = pc_run_diff(&arguments);
    REQUIRE(size % 2 || status != 3); /* nothing grows against itself */
    pc_arguments_free(&arguments);
    return 0;
}
