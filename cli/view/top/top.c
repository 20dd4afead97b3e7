#include "cli/process.h"
#include "cli/run.h"
#include "cli/view/commands.h"
#include "cli/view/text/sink.h"
#include "cli/view/top/groups.h"
#include "cli/view/top/screen.h"
#include "cli/view/top/snapshot.h"
#include "cli/view/top/terminal.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/file.h"
#include "lib/base/number.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { MOST_MESSAGE_BYTES = 1 << 14 };

static const struct pc_flag flags[] = {
    {.name = "count", .argument = "SPECS", .help = "also count these events, with their history"},
    {.name = "sort",
     .letter = 's',
     .argument = "KEYS",
     .help = "of comm, pid, tid, cpu, dso and sym; default comm,dso,sym"},
    {.name = "limit",
     .letter = 'n',
     .argument = "N",
     .help = "rows in a plain snapshot; default 20, 0 for all"},
    {.name = "plain", .help = "print snapshots even on a terminal"},
    {0}};

const struct pc_subcommand pc_top_subcommand = {
    .name = "top",
    .usage = "top [FLAGS]",
    .summary = "Show the hottest symbols, counters and metrics as they change.",
    .families = PC_FLAGS_CONFIG | PC_FLAGS_EVENTS | PC_FLAGS_COUNTING | PC_FLAGS_SAMPLING,
    .flags = flags,
    .samples = true};

struct top {
    const struct pc_arguments *arguments;
    struct pcollect_engine *engine;
    struct pc_live live;
    struct pc_screen screen;
    struct pc_sink sink;
    uint64_t interval_ns, limit;
    int timer, resizes;
    bool full_screen, drawing, due, fresh_counts;
    bool overwritten; /* by what a reload says */
    bool reloading;   /* the capture that records come with is about to go */
};

static void on_log(void *context, enum pcollect_log_level level, const char *message)
{
    struct top *top = context;
    struct pc_buffer *messages = &top->screen.messages;
    if (!top->drawing) {
        pc_say("%s%s", level == PCOLLECT_LOG_WARNING ? "warning: " : "", message);
    } else if (messages->length < MOST_MESSAGE_BYTES) {
        pc_buffer_char(messages, ' ');
        pc_escape_terminal(messages, message);
        pc_buffer_char(messages, '\n');
    }
}

static void on_counts(void *context, const struct pcollect_counts *counts)
{
    struct top *top = context;
    if (!top->live.paused)
        pc_counters_update(&top->live.counters, counts);
    top->fresh_counts = true;
}

static void on_capture(void *context, const struct pcollect_capture *capture)
{
    struct top *top = context;
    top->reloading = false;
    pc_must_succeed(pc_analysis_describe(&top->live.analysis, capture));
}

static void on_records(void *context, const struct pcollect_records *records)
{
    struct top *top = context;
    pc_must_succeed(pc_analysis_feed(&top->live.analysis, records));
    if (top->reloading)
        pc_live_forget_capture(&top->live);
}

static void on_timer(void *context, uint32_t events)
{
    struct top *top = context;
    uint64_t expirations;
    (void)events;
    top->due |= read(top->timer, &expirations, sizeof(expirations)) > 0;
}

static void on_resize(void *context, uint32_t events)
{
    struct top *top = context;
    struct signalfd_siginfo signal;
    (void)events;
    if (read(top->resizes, &signal, sizeof(signal)) > 0) {
        pc_terminal_resize();
        pc_screen_draw(&top->screen);
    }
}

static void on_keys(void *context, uint32_t events)
{
    struct top *top = context;
    top->screen.quit |= (events & (EPOLLHUP | EPOLLERR)) != 0;
    pc_screen_read_keys(&top->screen);
}

static int take_terminal(struct top *top, struct pcollect_error *error)
{
    /* The window may also have changed while the process was stopped. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGCONT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    top->resizes = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (top->resizes < 0)
        return pc_fail_system(error, -errno, "cannot watch the terminal's size");
    top->screen.unicode = pc_terminal_is_unicode();
    top->drawing = pc_terminal_open();
    if (!top->drawing)
        return pc_fail(error, -EIO, "cannot set up the terminal; try --plain");
    pc_screen_draw(&top->screen);
    int result = pcollect_engine_watch(top->engine, top->resizes, on_resize, top, error);
    return result < 0 || !isatty(STDIN_FILENO)
               ? result
               : pcollect_engine_watch(top->engine, STDIN_FILENO, on_keys, top, error);
}

static int started(void *context, struct pcollect_engine *engine, struct pcollect_error *error)
{
    struct top *top = context;
    struct itimerspec every = {pc_timespec(top->interval_ns), pc_timespec(top->interval_ns)};
    top->engine = engine;
    top->live.turned_ns = pc_clock_ns(CLOCK_MONOTONIC);
    top->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (top->timer < 0 || timerfd_settime(top->timer, 0, &every, NULL) < 0)
        return pc_fail_system(error, -errno, "cannot set a timer");
    int result = pcollect_engine_watch(engine, top->timer, on_timer, top, error);
    return result < 0 || !top->full_screen ? result : take_terminal(top, error);
}

static void show_interval(struct top *top)
{
    pc_live_turn(&top->live);
    if (top->drawing) {
        pc_screen_draw(&top->screen);
    } else {
        pc_put_snapshot(&top->live, &top->screen.sort, top->limit ?: SIZE_MAX, &top->sink.text);
        pc_sink_flush(&top->sink);
    }
    pc_counters_drop_ended(&top->live.counters);
    top->due = top->fresh_counts = false;
}

static int configure(void *context, struct pcollect_config *config, struct pcollect_error *error)
{
    struct top *top = context;
    top->reloading = top->overwritten = top->engine;
    if (top->reloading) {
        show_interval(top);
        pc_live_forget_capture(&top->live);
    }
    return pc_top_complete_config(config, top->arguments, &top->interval_ns, error);
}

static bool finished(void *context)
{
    struct top *top = context;
    if (top->drawing && top->overwritten)
        pc_terminal_resize();
    top->overwritten = false;
    top->reloading = false;
    if (top->due)
        show_interval(top);
    return top->screen.quit || top->sink.error;
}

static void say_notice(void *context, const char *text)
{
    (void)context;
    pc_say("%s", text);
}

static void stopped(void *context)
{
    struct top *top = context;
    pc_terminal_close();
    top->drawing = false;
    pc_must_succeed(pc_analysis_flush(&top->live.analysis));
    if (!top->full_screen &&
        (top->live.analysis.profile.stacks.count || top->fresh_counts || !top->live.turns))
        show_interval(top);
    char *rest = pc_must_string(&top->screen.messages);
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        pc_say("%s", line + 1);
    pc_analysis_notices(&top->live.analysis, say_notice, NULL);
}

static int run(struct top *top)
{
    static const struct pc_run_hooks hooks = {configure, started, finished, stopped};
    struct pcollect_options options = pc_engine_options(top->arguments);
    options.context = top;
    options.on_log = on_log;
    options.on_counts = on_counts;
    options.on_capture = on_capture;
    options.on_records = on_records;
    return pc_run(top->arguments, &options, &hooks);
}

int pc_run_top(struct pc_arguments *arguments)
{
    struct top top = {.arguments = arguments, .timer = -1, .resizes = -1};
    struct pcollect_error error;
    const char *limit = pc_argument(arguments, "limit") ?: "20";
    if (pc_parse_u64(limit, &top.limit) < 0) {
        pc_say("--limit: '%s' is not a number of rows", limit);
        return PC_EXIT_USAGE;
    }
    if (pc_sort_keys_parse(&top.screen.sort, pc_argument(arguments, "sort") ?: PC_USUAL_SORT,
                           &error) < 0)
        return pc_report(&error);
    top.full_screen = !pc_argument(arguments, "plain") && pc_terminal_usable();
    top.screen.live = &top.live;
    pc_live_init(&top.live, top.full_screen ? PC_LONGEST_WINDOW : 1,
                 top.screen.sort.bits | PC_KEY_BIT(PC_KEY_COMM) | PC_KEY_BIT(PC_KEY_PID));
    top.live.analysis.callers = true;
    pc_sink_open(&top.sink, NULL, 0, NULL);

    struct pc_arena specs = {0};
    pc_top_fit_events(arguments, &flags[0], &specs);
    int status = run(&top);
    pc_arena_free(&specs);
    int closed = pc_sink_close(&top.sink, &error);
    pc_close(&top.timer);
    pc_close(&top.resizes);
    pc_buffer_free(&top.screen.messages);
    pc_live_free(&top.live);
    return closed == -EPIPE ? PC_EXIT_FAILURE : closed < 0 ? pc_report(&error) : status;
}
