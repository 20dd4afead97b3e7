#include "cli/advice.h"

#include "lib/base/vector.h"

#include <string.h>

/* Both lists have spaces between their words. Arrays, unlike pointers, cost a run nothing at its
 * start. */
struct advice {
    char subcommands[24], words[56], text[112];
};

#define COLLECTING "stat record top check"
#define NO_SUBCOMMAND ""

static const struct advice advices[] = {
    {NO_SUBCOMMAND, "script", "use 'pcollect report --samples'"},
    {NO_SUBCOMMAND, "evlist buildid-list", "use 'pcollect report --header'"},
    {NO_SUBCOMMAND, "annotate",
     "use 'pcollect report --sort line'; for machine code, 'report -o OUT.data' and perf annotate"},
    {NO_SUBCOMMAND, "trace",
     "use 'pcollect stat -e latency:syscalls', or record -e 'syscalls:*' and report --samples"},
    {NO_SUBCOMMAND, "probe",
     "a probe needs no setting up: use -e kprobe:FUNCTION or -e uprobe:FILE:FUNCTION"},
    {NO_SUBCOMMAND, "sched",
     "use 'pcollect stat -a -e latency:runqueue --per comm', or 'pcollect record --off-cpu'"},
    {NO_SUBCOMMAND, "lock", "use 'pcollect record --off-cpu' to see where threads wait"},
    {NO_SUBCOMMAND, "mem", "use 'pcollect record -d' for data addresses; it has no data sources"},
    {NO_SUBCOMMAND, "kmem",
     "use 'pcollect stat -a -e kmem:kmalloc --by call_site --sum bytes_alloc'"},
    {NO_SUBCOMMAND, "kvm", "use 'pcollect stat -a -e kvm:kvm_exit --by exit_reason'"},
    {NO_SUBCOMMAND, "ftrace", "use 'pcollect record -e ftrace:function --ftrace FUNCTIONS'"},
    {NO_SUBCOMMAND, "archive buildid-cache inject",
     "there is no need: a recording holds its names, those of generated code too"},
    {NO_SUBCOMMAND, "data", "use 'pcollect report --samples --json'"},
    {NO_SUBCOMMAND, "daemon", "use 'pcollect -c FILE' as a service"},
    {NO_SUBCOMMAND, "test", "use 'pcollect check --verify'"},
    {NO_SUBCOMMAND, "c2c bench timechart kwork", "pcollect has nothing like it"},

    {COLLECTING, "--timeout --interval-count", "use --duration"},
    {COLLECTING, "--interval-print", "use -I"},
    {COLLECTING, "--all-user", "use the modifier u, as in -e cycles:u"},
    {COLLECTING, "--all-kernel", "use the modifier k, as in -e cycles:k"},
    {COLLECTING, "--for-each-cgroup", "use -G"},
    {COLLECTING, "-u --uid", "use the user's cgroup, as in -G user.slice/user-1000.slice"},
    {"stat record", "-i --no-inherit", "children always count; --per process shows them apart"},
    {"stat record", "-v --verbose", "use 'pcollect check' with the same flags"},

    {"stat", "-x --field-separator", "use --format csv"},
    {"stat", "-j --json --json-output", "use --format jsonl"},
    {"stat", "--no-merge", "use --per pmu"},
    {"stat", "-n --null", "use -e duration_time,user_time,system_time"},
    {"stat", "--log-fd", "use -o /dev/fd/N"},
    {"stat", "--table", "use -o runs.csv, which has each run's rows"},
    {"stat", "--metric-only", "use --format jsonl, and keep the rows that have a 'metric'"},
    {"stat", "--pre --post -S --sync", "pcollect runs only the command; run that beforehand"},
    {"stat", "-B --big-num --bpf-counters --scale --summary", "leave it out: there is no need"},

    {"record", "--per",
     "each sample has its cgroup, thread and CPU, by which 'report --sort' splits them"},
    {"record", "--count", "use --period"},
    {"record", "-T --timestamp -R --raw-samples --sample-cpu -P -s",
     "leave it out: every sample has its time, CPU, period and fields"},
    {"record", "-N --no-buildid-cache -B --no-buildid --buildid-all",
     "leave it out: pcollect copies no files, and always stores build ids"},
    {"record", "--exclude-perf", "leave it out: pcollect's own calls are never recorded"},
    {"record", "-k --clockid", "leave it out: samples always carry the monotonic clock"},
    {"record", "--overwrite -S --snapshot", "use --keep-last TIME, and SIGUSR2 for a dump"},
    {"record", "--switch-output", "use --set 'output record.rotate_age=1m', or rotate_size"},
    {"record", "--switch-events", "use --off-cpu, or -e sched:sched_switch"},
    {"record", "-b --branch-any -j --branch-filter", "pcollect records no branch stacks"},
    {"record", "--user-regs --intr-regs",
     "pcollect records no registers; a probe has arg0 to arg5"},

    {"report", "--children -G --inverted", "use --callees"},
    {"report", "--header-only", "use --header"},
    {"report", "--percent-limit", "use --limit for rows, and --min-percent for trees"},
    {"report", "--show-nr-samples -f --force --inline --demangle", "leave it out: it is always so"},
    {"report", "--tui --gtk --hierarchy", "use -o flame.html, and a browser"},
    {"report", "-D --dump-raw-trace", "use --samples --json"},
    {"report", "-c --comms", "use --comm"},
    {"report", "-d --dsos -S --symbols", "use --sort dso,sym --json, or search in -o flame.html"},
    {"report", "-k --vmlinux", "use --kallsyms, or install the kernel's debug package"},
    {"report", "-F --fields", "use --sort, or pick from --json"},
    {"report", "graph flat fractal folded none caller callee",
     "-g takes no value; see --callees, --min-percent and --format folded"},
    {"report", "--call-graph", "use -g, --callees or --format folded"},

    {"top", "--stdio", "use --plain"},
    {"top", "-K --hide_kernel_symbols", "use the modifier u, as in -e cycles:u"},
    {"top", "-U --hide_user_symbols", "use the modifier k, as in -e cycles:k"},

    {"list", "--details -v --long-desc", "descriptions are always shown; 'check -e' has the attr"},
};

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    while (*list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && memcmp(list, word, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

const char *pc_advice(const char *subcommand, const char *word)
{
    for (const struct advice *advice = advices; advice < advices + PC_COUNT(advices); advice++)
        if ((subcommand ? is_among(subcommand, advice->subcommands) : !advice->subcommands[0]) &&
            is_among(word, advice->words))
            return advice->text;
    return NULL;
}

bool pc_is_bpftrace_program(const char *text)
{
    const char *action = strchr(text, '{');
    return action && (strstr(action, "@[") || strstr(action, "@ =") || strstr(action, "@=") ||
                      strstr(action, "printf(\"") || strstr(action, ");"));
}
