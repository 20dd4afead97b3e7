/* The input is a recording, and its size picks a form of `report` and whether it is given twice. No
 * recorded file is found. */
#include "cli/process.h"
#include "cli/view/commands.h"
#include "tests/fuzz/harness.h"

#include <string.h>

static const char *const forms[][4] = {{"--sort", "comm,pid,tid,cpu,dso,sym"},
                                       {"-g", "--min-percent", "0"},
                                       {"--callees", "--json"},
                                       {"--samples", "--time", "+0,+5"},
                                       {"--samples", "--json"},
                                       {"--format", "folded", "--weight"},
                                       {"--format", "html"},
                                       {"--format", "pprof"},
                                       {"--header"},
                                       {"--header", "--json"},
                                       {"--summary"},
                                       {"--format", "perf"}};

static const char kallsyms[] = "ffffffff81000000 T _text\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81010000 t schedule\n"
                               "ffffffffc0001000 t probe\t[module]\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *list;
    if (!list) {
        fuzz_keep_plugins_loaded();
        pc_process_begin("../" PLUGINS_IN_BUILD);
        list = strdup(fuzz_put_file("kallsyms", kallsyms, strlen(kallsyms)));
    }
    const char *const *form = forms[size % PC_COUNT(forms)];
    const char *words[20] = {fuzz_put_file("perf.data", size ? data : (const uint8_t *)"", size),
                             "-o", "/dev/null"};
    int count = 3;
    if (strcmp(*form, "--header") != 0 && strcmp(*form, "--summary") != 0) {
        const char *sources[] = {"--symfs", fuzz_directory(), "--kallsyms", list};
        for (size_t i = 0; i < PC_COUNT(sources); i++)
            words[count++] = sources[i];
    }
    if (size / PC_COUNT(forms) % 2)
        words[count++] = words[0];
    while (*form)
        words[count++] = *form++;

    struct pc_arguments arguments;
    REQUIRE(pc_arguments_parse(&arguments, &pc_report_subcommand, count, (char **)words, 0, NULL) ==
            0);
    pc_run_report(&arguments);
    pc_arguments_free(&arguments);
    return 0;
}
