#include "cli/run.h"

#include "cli/child.h"
#include "cli/config_watch.h"
#include "cli/flags.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "cli/service.h"
#include "cli/teardown.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/file.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER UINT64_MAX
#define GRACE_NS (2 * PC_SECOND) /* for a command to end after a signal */
/* And after a second one, which timeout(1) sends straight after the first. */
#define HURRY_NS (250 * PC_MILLISECOND)

struct run {
    const struct pc_arguments *arguments;
    const struct pcollect_options *options;
    struct pc_run_hooks hooks;
    struct pcollect_engine *engine;
    struct pc_child child;
    struct pc_service service;
    struct pc_config_watch watch;
    int signals;
    bool reload_wanted, dump_wanted;
    bool repeats;         /* the config has `repeat` or `warmup` */
    size_t starts;        /* of the command */
    int stop_signal;      /* the first that asked us to stop, or 0 */
    uint64_t patience_ns; /* until when the last messages wait for standard error, or 0 */
    uint64_t deadline_ns; /* from then on we wait for nothing */
};

static int timeout_until(uint64_t due_ns)
{
    if (due_ns == NEVER)
        return -1;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    uint64_t ms = due_ns > now ? (due_ns - now + PC_MILLISECOND - 1) / PC_MILLISECOND : 0;
    return ms < INT_MAX ? (int)ms : INT_MAX;
}

/* How long the next wait may last. */
static int next_timeout(struct run *run)
{
    uint64_t due_ns = pc_service_keep_alive(&run->service);
    if (run->watch.due_ns && run->watch.due_ns < due_ns)
        due_ns = run->watch.due_ns;
    return timeout_until(due_ns < run->deadline_ns ? due_ns : run->deadline_ns);
}

static bool past_deadline(const struct run *run)
{
    return timeout_until(run->deadline_ns) == 0;
}

/* ---- Signals ---- */

static sighandler_t handler_of(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 ? action.sa_handler : SIG_DFL;
}

/* Lets it take its course: that is nothing, unless `top` or a preloaded library has a handler. */
static void pass_to_handler(int number)
{
    sigset_t set;
    if (handler_of(number) == SIG_DFL)
        return;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void begin_stopping(struct run *run, int number, bool from_terminal)
{
    pid_t child = run->child.pid;
    /* A terminal signals its whole foreground group, but a hangup only the session's leader. */
    if (child && !(from_terminal && number != SIGHUP && getpgid(child) == getpgrp()))
        kill(child, number);
    uint64_t due_ns = pc_clock_ns(CLOCK_MONOTONIC) + (run->stop_signal ? HURRY_NS : GRACE_NS);
    if (due_ns < run->deadline_ns)
        run->deadline_ns = child ? due_ns : 0;
    if (!run->stop_signal)
        run->stop_signal = number;
}

static bool ends_run(const struct run *run, int number, bool from_terminal)
{
    if (number == SIGUSR1 || number == SIGUSR2)
        return false;
    /* The command has got it too, and may well go on: a JVM only prints its threads. */
    if (number == SIGQUIT && from_terminal && run->child.pid)
        return false;
    /* Signals are ignored under nohup, and in a script's background. */
    if (number == SIGHUP || number == SIGINT || number == SIGTERM)
        return handler_of(number) != SIG_IGN || (number != SIGHUP && !from_terminal);
    return handler_of(number) == SIG_DFL;
}

static void take_signal(struct run *run, int number, bool from_terminal)
{
    run->dump_wanted |= number == SIGUSR2;
    if (number == SIGCHLD)
        pc_child_reap(&run->child, WNOHANG);
    else if (number == SIGHUP && !from_terminal && pc_argument(run->arguments, "config"))
        run->reload_wanted = true;
    else if (ends_run(run, number, from_terminal))
        begin_stopping(run, number, from_terminal);
    else
        pass_to_handler(number);
}

static void take_signals(void *context, uint32_t events)
{
    struct run *run = context;
    struct signalfd_siginfo pending[4];
    ssize_t size = read(run->signals, pending, sizeof(pending));
    (void)events;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(pending[0]); i++) {
        int number = (int)pending[i].ssi_signo;
        bool terminals_send_it = number == SIGHUP || number == SIGINT || number == SIGQUIT;
        take_signal(run, number, terminals_send_it && pending[i].ssi_code == SI_KERNEL);
    }
}

static void block_user_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* SIGCHLD, and all that would kill us with data undelivered and stand for no fault of ours. */
static int block_signals(struct run *run, struct pcollect_error *error)
{
    static const int numbers[] = {SIGINT,  SIGTERM,   SIGHUP,  SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGIO,   SIGPWR};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < PC_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    run->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return run->signals < 0 ? pc_fail_system(error, -errno, "cannot watch for signals") : 0;
}

/* ---- The config ---- */

static int make_config(struct run *run, struct pcollect_config **config,
                       struct pcollect_error *error)
{
    pc_config_watch_start(&run->watch, run->arguments);
    int result = pc_config_from_arguments(config, run->arguments, error);
    if (result >= 0 && run->hooks.configure)
        result = run->hooks.configure(run->options->context, *config, error);
    return result;
}

static void reload(struct run *run)
{
    struct pcollect_config *config;
    struct pcollect_error error;
    run->reload_wanted = false;
    pc_service_notify_reloading(&run->service);
    int result = make_config(run, &config, &error);
    if (result >= 0)
        result = pcollect_engine_reload(run->engine, config, &error);
    else
        pcollect_engine_reload(run->engine, NULL, NULL);
    pcollect_config_free(config);
    if (result < 0)
        pc_say("reload failed, so the old config stays: %s", error.message);
    else
        pc_say("reloaded %s", pc_argument(run->arguments, "config"));
    pc_service_notify(&run->service, "READY=1");
}

int pc_print_config(const struct pcollect_config *config)
{
    struct pcollect_error error;
    char *text;
    if (pcollect_config_print(config, &text, &error) < 0)
        return pc_report(&error);
    /* A file gets the text that reads back the same, and a terminal none that could steer it. */
    struct pc_buffer shown = {0};
    if (isatty(STDOUT_FILENO))
        pc_escape_terminal_lines(&shown, text);
    else
        pc_buffer_text(&shown, text);
    free(text);
    return pc_print_buffer(&shown, &error) < 0 ? pc_report(&error) : 0;
}

/* ---- The run ---- */

static void dump(struct run *run)
{
    struct pcollect_error error;
    run->dump_wanted = false;
    if (pcollect_dump(run->engine, "SIGUSR2", &error) < 0)
        pc_say("%s", error.message);
}

/* Returns the engine's reason to stop, or 0 if the command or a signal ended the run. */
static int collect(struct run *run, struct pcollect_error *error)
{
    while ((run->child.pid || !run->options->command) && !past_deadline(run)) {
        int result = pcollect_engine_dispatch(run->engine, next_timeout(run), error);
        if (run->dump_wanted)
            dump(run);
        if (result != 0)
            return result;
        if (run->hooks.finished && run->hooks.finished(run->options->context))
            return PCOLLECT_DONE;
        if (run->reload_wanted || pc_config_watch_look(&run->watch))
            reload(run);
    }
    return 0;
}

static void await_command(struct run *run)
{
    struct pollfd signals = {.fd = run->signals, .events = POLLIN};
    run->watch = (struct pc_config_watch){0};
    while (run->child.pid && !past_deadline(run))
        if (poll(&signals, 1, next_timeout(run)) > 0)
            take_signals(run, 0);
}

/* Returns the exit status. Dying of our own signal is not a failure of the command. */
static int end_command(struct run *run)
{
    int sent = SIGTERM;
    kill(run->child.pid, sent);
    run->deadline_ns = pc_clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
    await_command(run);
    if (run->child.pid) {
        pc_say("killing '%s', which did not end on SIGTERM", run->options->command[0]);
        sent = SIGKILL;
        kill(run->child.pid, sent);
        pc_child_reap(&run->child, 0);
    }
    return run->child.status == PC_EXIT_SIGNAL + sent ? 0 : run->child.status;
}

/* Once nothing is collected any more. Our own failure is no reason to end the user's work. */
static int command_status(struct run *run, bool must_end)
{
    pc_child_reap(&run->child, WNOHANG);
    if (run->child.pid && must_end && !run->stop_signal)
        return end_command(run);
    await_command(run);
    if (!run->child.pid)
        return run->child.status;
    pc_say("'%s' (pid %d) has not ended, and is left running", run->options->command[0],
           run->child.pid);
    return PC_EXIT_SIGNAL + run->stop_signal;
}

/* The first dispatch writes a recording's header. Before the command runs, that leaves no moment at
 * which a kill would leave the file empty. But a mistyped command must not displace an earlier one.
 * Nor should the first of several runs be timed with that work in it. */
static int begin_outputs(struct run *run, struct pcollect_error *error)
{
    const char *const *command = run->options->command;
    if (!(run->arguments->subcommand->samples || run->repeats) || !command ||
        !pc_command_exists(command[0]))
        return 0;
    return pcollect_engine_dispatch(run->engine, 0, error);
}

/* Returns 0, or says why the command could not be started and returns the exit status for that. */
static int start_command(struct run *run)
{
    struct pcollect_error error;
    if (pcollect_engine_begin_run(run->engine, &error) < 0)
        return pc_report(&error);
    run->starts++;
    return pc_child_start(&run->child, run->engine, run->options->command);
}

/* After `collect`, whose outcome it takes. Returns true if it has started the command again. */
static bool repeat_command(struct run *run, int *outcome, struct pcollect_error *error)
{
    struct pc_child *child = &run->child;
    bool timed_out = *outcome == PCOLLECT_DONE && child->pid;
    if (!run->repeats || !run->options->command || run->stop_signal ||
        (*outcome != 0 && *outcome != PCOLLECT_DONE))
        return false;
    if (!timed_out && child->status != 0) {
        pc_say("'%s' ended with status %d, which ends the repeats after %zu of %llu runs",
               run->options->command[0], child->status, run->starts,
               (unsigned long long)pcollect_engine_runs(run->engine));
        return false;
    }
    int more = pcollect_engine_end_run(run->engine, error);
    *outcome = more < 0 ? more : *outcome;
    if (more <= 0 || (timed_out && (child->status = end_command(run)) != 0))
        return false;
    take_signals(run, 0);
    if (run->stop_signal)
        return false;
    run->deadline_ns = NEVER;
    return (child->status = start_command(run)) == 0;
}

static int run_engine(struct run *run)
{
    struct pcollect_error error, stop_error;
    if (block_signals(run, &error) < 0 || pcollect_engine_start(run->engine, &error) < 0 ||
        begin_outputs(run, &error) < 0 ||
        pcollect_engine_watch(run->engine, run->signals, take_signals, run, &error) < 0)
        return pc_report(&error);
    int status = run->options->command ? start_command(run) : 0;
    if (status != 0)
        return status;

    pc_service_notify(&run->service, "READY=1");
    int outcome =
        run->hooks.started ? run->hooks.started(run->options->context, run->engine, &error) : 0;
    do {
        if (outcome >= 0)
            outcome = collect(run, &error);
        if (run->options->command && !run->child.pid)
            pcollect_engine_command_ended(run->engine, run->child.user_ns, run->child.system_ns);
    } while (repeat_command(run, &outcome, &error));
    pc_service_notify(&run->service, "STOPPING=1");
    int stopped = pcollect_engine_stop(run->engine, &stop_error);
    pc_messages_wind_down();
    if (run->hooks.stopped)
        run->hooks.stopped(run->options->context);

    if (outcome < 0)
        pc_report(&error);
    if (stopped < 0)
        pc_report(&stop_error);
    status = command_status(run, outcome == PCOLLECT_DONE);
    if (status == 0 && run->repeats && run->stop_signal) /* not all the runs were made */
        status = PC_EXIT_SIGNAL + run->stop_signal;
    return outcome < 0 || stopped < 0 ? PC_EXIT_FAILURE : status;
}

/* Like any program's, our last messages wait for their reader, but not once we are told to stop. */
static bool awaits_reader(void *context, uint64_t progress_ns)
{
    struct run *run = context;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    (void)progress_ns;
    take_signals(run, 0);
    if (run->stop_signal && !run->patience_ns)
        run->patience_ns = now + HURRY_NS;
    return !run->patience_ns || now < run->patience_ns;
}

int pc_run(const struct pc_arguments *arguments, const struct pcollect_options *options,
           const struct pc_run_hooks *hooks)
{
    struct run run = {
        .arguments = arguments, .options = options, .signals = -1, .deadline_ns = NEVER};
    struct pcollect_config *config;
    struct pcollect_error error;
    if (hooks)
        run.hooks = *hooks;
    block_user_signals();
    pc_messages_start_queue();

    if (pc_argument(arguments, "watch-config") && !pc_argument(arguments, "config")) {
        pc_fail(&error, -EINVAL, "--watch-config needs a config to watch: -c PATH");
        return pc_report(&error);
    }
    int dropped = pc_argument(arguments, "drop-admin") ? pc_service_drop_admin() : 0;
    if (dropped < 0) {
        pc_fail_system(&error, dropped, "cannot give up CAP_SYS_ADMIN");
        return pc_report(&error);
    }
    int status = make_config(&run, &config, &error) < 0 ? pc_report(&error) : 0;
    if (status == 0 && pc_argument(arguments, "print-config"))
        status = pc_print_config(config);
    else if (status == 0 && pcollect_engine_new(&run.engine, config, options, &error) < 0)
        status = pc_report(&error);
    pcollect_config_free(config);

    if (status == 0 && run.engine) {
        run.repeats = pcollect_engine_runs(run.engine) > 0;
        pc_service_open(&run.service);
        status = run_engine(&run);
        pc_service_close(&run.service);
    }
    pc_tear_down(run.engine);
    pc_messages_end_queue(awaits_reader, &run);
    pc_close(&run.signals);
    return status;
}
