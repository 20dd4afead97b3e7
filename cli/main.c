#include "cli/advice.h"
#include "cli/inspect.h"
#include "cli/process.h"
#include "cli/record.h"
#include "cli/run.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define RUN_FLAGS (PC_FLAGS_CONFIG | PC_FLAGS_EVENTS | PC_FLAGS_OUTPUT)
#define EVERY_FLAG (RUN_FLAGS | PC_FLAGS_COUNTING | PC_FLAGS_SAMPLING)

struct entry {
    struct pc_subcommand subcommand;
    int (*run)(const struct pc_arguments *arguments); /* NULL: pcollect-view has it */
};

static int collect(const struct pc_arguments *arguments)
{
    struct pcollect_options options = pc_engine_options(arguments);
    options.default_output = true;
    options.writer_threads = true;
    return arguments->subcommand->samples ? pc_record(arguments, &options)
                                          : pc_run(arguments, &options, NULL);
}

static int collect_config(const struct pc_arguments *arguments)
{
    if (pc_argument(arguments, "config"))
        return collect(arguments);
    pc_say("give -c CONFIG, or start with a subcommand such as 'stat'; see 'pcollect --help'");
    return PC_EXIT_USAGE;
}

static const struct pc_flag record_flags[] = {
    {.name = "quiet", .letter = 'q', .help = "no last line, unless samples are missing"},
    {.name = "zstd", .letter = 'z', .help = "perf's; recordings are compressed anyway"},
    {0}};

static const struct pc_flag check_flags[] = {
    {.name = "json", .help = "print JSON"},
    {.name = "sysfs", .argument = "DIR", .help = "plan for a snapshot, and open nothing"},
    {.name = "verify", .help = "count loops with known answers, and say which counters are right"},
    {0}};

static const struct pc_flag list_flags[] = {
    {.name = "json", .help = "print JSON"},
    {.name = "names", .help = "print only the specs"},
    {.name = "sysfs", .argument = "DIR", .help = "list the events of a snapshot"},
    {0}};

/* The first has no word of its own. */
static const struct entry entries[] = {
    {{"-c CONFIG", "-c FILE|DIR [FLAGS] [-- COMMAND...]", "Run what a config declares.", EVERY_FLAG,
      .takes_command = true},
     collect_config},
    {{"stat", "stat [FLAGS] [--] [COMMAND...]", "Count events.", RUN_FLAGS | PC_FLAGS_COUNTING,
      .takes_command = true, .counts = true},
     collect},
    {{"record", "record [FLAGS] [--] [COMMAND...]", "Sample events into a recording.",
      RUN_FLAGS | PC_FLAGS_SAMPLING, record_flags, .takes_command = true, .samples = true},
     collect},
    {{"top", "top [FLAGS]", "Show the hottest symbols and counts, live.", .families = 0}, NULL},
    {{"report", "report [FLAGS] [FILE]", "Read a recording.", .families = 0}, NULL},
    {{"diff", "diff [FLAGS] BEFORE AFTER", "Compare counts, or recordings.", .families = 0}, NULL},
    {{"check", "check [-c FILE | FLAGS] [-- COMMAND...]",
      "Say if a run would work and what it would open.", EVERY_FLAG, check_flags,
      .takes_command = true},
     pc_check},
    {{"list", "list [FLAGS] [metrics] [PATTERN]", "List this machine's events, or its metrics.",
      PC_FLAGS_CONFIG, list_flags, .most_operands = 2},
     pc_list},
    {{"snapshot", "snapshot DIR", "Copy what --sysfs DIR needs from this machine.",
      .most_operands = 1},
     pc_snapshot}};

static void print_overview(FILE *stream)
{
    fputs("pcollect counts and samples Linux perf events.\n\nUsage:\n", stream);
    for (const struct entry *entry = entries; entry < entries + PC_COUNT(entries); entry++)
        fprintf(stream, "  pcollect %-40s %s\n", entry->subcommand.usage,
                entry->subcommand.summary);
    fputs("  pcollect --version\n\n"
          "Examples:\n"
          "  pcollect stat -- make\n"
          "  pcollect stat -a -I 1s -e context-switches,'sched:sched_wakeup*'\n"
          "  pcollect record -g -- ./program && pcollect report\n\n"
          "'pcollect SUBCOMMAND --help' lists the flags. See also pcollect(1).\n",
          stream);
}

/* Reading recordings needs libraries that a collecting run should not load. */
static int execute_viewer(char **argv)
{
    if (*PCOLLECT_WHY_NO_VIEW) {
        pc_say("this build has no '%s': %s", argv[1], PCOLLECT_WHY_NO_VIEW);
        return PC_EXIT_FAILURE;
    }
    char path[PATH_MAX];
    const char *directory = pc_plugin_directory();
    snprintf(path, sizeof(path), "%s/pcollect-view",
             directory ? directory : PCOLLECT_INSTALLED_PLUGINS);
    pc_process_restore();
    execv(path, argv);
    if (errno == ENOENT)
        pc_say("cannot run '%s': %s is missing", argv[1], path);
    else
        pc_say("cannot run %s: %s", path, strerror(errno));
    return PC_EXIT_FAILURE;
}

static int run_entry(const struct entry *entry, int argc, char **argv)
{
    if (!entry->run)
        return execute_viewer(argv);
    struct pc_arguments arguments;
    struct pcollect_error error;
    int status = 0, first = entry == entries ? 1 : 2;
    if (pc_arguments_parse(&arguments, &entry->subcommand, argc, argv, first, &error) < 0)
        status = entry->run == pc_check ? pc_check_refuse(argv, &error) : pc_report(&error);
    else if (pc_argument(&arguments, "help"))
        pc_print_help(&entry->subcommand);
    else
        status = entry->run(&arguments);
    pc_arguments_free(&arguments);
    return status;
}

static bool is_any(const char *word, const char *first, const char *second, const char *third)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0 || strcmp(word, third) == 0;
}

/* What to say of a word that is no subcommand, or NULL. */
static const char *advice_for(const char *word)
{
    const char *suffix = strrchr(word, '.');
    return suffix && strcasecmp(suffix, ".ini") == 0 ? "use 'pcollect -c FILE'"
                                                     : pc_advice(NULL, word);
}

static int dispatch(int argc, char **argv)
{
    static char help_flag[] = "--help";
    if (argc < 2) {
        print_overview(stderr);
        return PC_EXIT_USAGE;
    }
    if (is_any(argv[1], "version", "--version", "-V")) {
        printf("pcollect %s\n", pcollect_version());
        return 0;
    }
    if (is_any(argv[1], "help", help_flag, "-h")) {
        if (argc == 2) {
            print_overview(stdout);
            return 0;
        }
        argv[1] = argv[2];
        argv[2] = help_flag;
    }
    if (argv[1][0] == '-')
        return run_entry(entries, argc, argv);

    struct pc_suggestion suggestion = {.typed = argv[1]};
    for (const struct entry *entry = entries + 1; entry < entries + PC_COUNT(entries); entry++) {
        if (strcmp(argv[1], entry->subcommand.name) == 0)
            return run_entry(entry, argc, argv);
        pc_suggest(&suggestion, entry->subcommand.name);
    }
    if (advice_for(argv[1]))
        pc_say("unknown subcommand '%s'; %s", argv[1], advice_for(argv[1]));
    else
        pc_say("unknown subcommand '%s'%s", argv[1],
               suggestion.best[0] ? pc_suggestion_hint(&suggestion) : "; see 'pcollect --help'");
    return PC_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    pc_process_begin(PCOLLECT_PLUGINS_FROM_PROGRAM);
    return pc_process_end(dispatch(argc, argv));
}
