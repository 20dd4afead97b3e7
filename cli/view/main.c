/* pcollect-view: `report`, `diff` and `top`, apart from pcollect so that collecting loads no ELF,
 * DWARF or terminal library. */
#include "cli/process.h"
#include "cli/view/commands.h"

#include <string.h>

static const struct pc_subcommand *subcommand_named(const char *name)
{
    const struct pc_subcommand *all[] = {&pc_report_subcommand, &pc_diff_subcommand,
                                         &pc_top_subcommand};
    for (size_t i = 0; i < PC_COUNT(all); i++)
        if (strcmp(name, all[i]->name) == 0)
            return all[i];
    return NULL;
}

int main(int argc, char **argv)
{
    pc_process_begin(".");
    const struct pc_subcommand *subcommand = argc > 1 ? subcommand_named(argv[1]) : NULL;
    if (!subcommand) {
        pc_say("run this program as 'pcollect report', 'pcollect diff' or 'pcollect top'");
        return PC_EXIT_USAGE;
    }
    struct pc_arguments arguments;
    struct pcollect_error error;
    int status = 0;
    if (pc_arguments_parse(&arguments, subcommand, argc, argv, 2, &error) < 0)
        status = pc_report(&error);
    else if (pc_argument(&arguments, "help"))
        pc_print_help(subcommand);
    else
        status = subcommand == &pc_top_subcommand    ? pc_run_top(&arguments)
                 : subcommand == &pc_diff_subcommand ? pc_run_diff(&arguments)
                                                     : pc_run_report(&arguments);
    pc_arguments_free(&arguments);
    return pc_process_end(status);
}
