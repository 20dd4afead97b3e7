/* pcollect-view: `report` and `top`, apart from pcollect so that collecting loads no ELF, DWARF or
 * terminal library. */
#include "cli/process.h"
#include "cli/view/commands.h"

#include <string.h>

int main(int argc, char **argv)
{
    pc_process_begin(".");
    bool top = argc > 1 && strcmp(argv[1], "top") == 0;
    if (!top && (argc < 2 || strcmp(argv[1], "report") != 0)) {
        pc_say("run this program as 'pcollect report' or 'pcollect top'");
        return PC_EXIT_USAGE;
    }
    const struct pc_subcommand *subcommand = top ? &pc_top_subcommand : &pc_report_subcommand;
    struct pc_arguments arguments;
    struct pcollect_error error;
    int status = 0;
    if (pc_arguments_parse(&arguments, subcommand, argc, argv, 2, &error) < 0)
        status = pc_report(&error);
    else if (pc_argument(&arguments, "help"))
        pc_print_help(subcommand);
    else
        status = top ? pc_run_top(&arguments) : pc_run_report(&arguments);
    pc_arguments_free(&arguments);
    return pc_process_end(status);
}
