#include "core/engine/control.h"

#include "core/engine/control_lines.h"
#include "core/engine/engine.h"
#include "core/engine/pauses.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/signals.h"
#include "lib/files/path.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

/* A command reads every counter, so a flood of them must leave turns for the rest of the loop. */
enum { BYTES_PER_DISPATCH = 256, MOST_COMPLAINTS = 100 };

struct pc_control {
    struct pcollect_engine *engine;
    int fds[PC_CONTROL_ENDS]; /* our own; -1 if there is none */
    bool has_no_writer, asks_to_stop, drops_acks;
    unsigned complaints;
    struct pc_control_lines lines;
};

/* ---- Commands ---- */

/* A descriptor that the host gave may block, and its flags are shared with the harness. */
static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

static void acknowledge(struct pc_control *control)
{
    static const char ack[] = "ack\n"; /* perf sends the NUL too, and harnesses read five bytes */
    int fd = control->fds[PC_CONTROL_ACKS];
    sigset_t signals;
    if (fd < 0)
        return;
    pc_hold_write_signals(&signals);
    bool sent = is_ready(fd, POLLOUT) && write(fd, ack, sizeof(ack)) == sizeof(ack);
    pc_release_write_signals(&signals, !sent);
    if (!sent && !control->drops_acks)
        pc_log(&control->engine->context, PCOLLECT_LOG_WARNING,
               "control: nothing reads the acknowledgements, so they are dropped");
    control->drops_acks |= !sent;
}

static int carry_out(struct pc_control *control, const struct pc_control_command *command,
                     struct pcollect_error *error)
{
    struct pcollect_engine *engine = control->engine;
    if (command->verb == PC_CONTROL_UNKNOWN || command->malformed)
        return pc_fail(error, -EINVAL,
                       "the commands are enable [EVENT], disable [EVENT], snapshot, evlist, ping "
                       "and stop");
    switch (command->verb) {
    case PC_CONTROL_ENABLE:
        return pcollect_engine_resume(engine, command->argument, error);
    case PC_CONTROL_DISABLE:
        return pcollect_engine_pause(engine, command->argument, error);
    case PC_CONTROL_SNAPSHOT: {
        int dumps = pcollect_dump(engine, "the control command 'snapshot'", error);
        return dumps
                   ?: pc_fail(error, -EINVAL,
                              "no output has keep_last, so there is nothing to dump");
    }
    case PC_CONTROL_EVLIST:
        pc_engine_log_events(engine);
        return 0;
    case PC_CONTROL_STOP:
        control->asks_to_stop = true;
        return 0;
    default:
        return 0;
    }
}

/* As with perf, whatever starts with a known verb is acknowledged, even if it has failed. */
static void obey(struct pc_control *control, const struct pc_control_command *command)
{
    struct pcollect_error error;
    if (carry_out(control, command, &error) < 0 && control->complaints < MOST_COMPLAINTS)
        pc_log(&control->engine->context, PCOLLECT_LOG_WARNING, "control: '%.100s': %s%s",
               command->line, error.message,
               ++control->complaints == MOST_COMPLAINTS ? "; no more of these are reported" : "");
    if (command->verb != PC_CONTROL_UNKNOWN && !control->asks_to_stop)
        acknowledge(control);
}

/* A pipe with no writer is always ready. Until another comes, only a change may wake the loop. */
static int watch(struct pc_control *control, pcollect_ready_fn *ready)
{
    return pc_loop_watch(&control->engine->context.loop, control->fds[PC_CONTROL_COMMANDS],
                         control->has_no_writer ? EPOLLIN | EPOLLET : EPOLLIN, ready, control);
}

static void take_commands(void *context, uint32_t events)
{
    struct pc_control *control = context;
    struct pc_control_command command;
    char bytes[BYTES_PER_DISPATCH];
    int fd = control->fds[PC_CONTROL_COMMANDS];
    (void)events;
    if (!is_ready(fd, POLLIN))
        return;
    ssize_t length = read(fd, bytes, sizeof(bytes));
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* Looked at now: what comes while the commands are obeyed is no part of an unended line. */
    bool was_all = length < (ssize_t)sizeof(bytes) || !is_ready(fd, POLLIN);
    for (ssize_t i = 0; i < length && !control->asks_to_stop; i++)
        if (pc_control_lines_take(&control->lines, bytes[i], &command))
            obey(control, &command);
    if (was_all && !control->asks_to_stop && pc_control_lines_flush(&control->lines, &command))
        obey(control, &command);
    if (control->has_no_writer != (length <= 0)) {
        control->has_no_writer = length <= 0;
        watch(control, take_commands);
    }
}

bool pc_control_asks_to_stop(const struct pc_control *control)
{
    return control && control->asks_to_stop;
}

void pc_control_stopped(struct pc_control *control)
{
    if (pc_control_asks_to_stop(control))
        acknowledge(control);
}

/* ---- The channel ---- */

static int check_path(const char *path, struct stat *status, struct pcollect_error *error)
{
    if (stat(path, status) < 0)
        return errno == ENOENT
                   ? pc_fail(error, -EINVAL, "there is no FIFO '%s'; make it with mkfifo", path)
                   : pc_fail_system(error, -errno, "cannot use '%s'", path);
    if (!S_ISFIFO(status->st_mode))
        return pc_fail(error, -EINVAL, "'%s' is not a FIFO; make one with mkfifo", path);
    if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) < 0 && errno == EACCES)
        return pc_fail_system(error, -errno, "cannot open '%s' for reading and writing", path);
    return 0;
}

/* A number that the harness has not opened may by now be one of ours, but those are no pipes. */
static int check_descriptor(int fd, bool takes_acks, struct stat *status,
                            struct pcollect_error *error)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fstat(fd, status) < 0 ||
        !(S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode) || isatty(fd) ||
          (takes_acks && (S_ISREG(status->st_mode) || S_ISCHR(status->st_mode)))))
        return pc_fail(error, -EINVAL,
                       "descriptor %d is not an open pipe, FIFO, socket or terminal; note that "
                       "sudo closes descriptors, but works with fifo:CTL,ACK",
                       fd);
    if ((flags & O_ACCMODE) == (takes_acks ? O_RDONLY : O_WRONLY))
        return pc_fail(error, -EINVAL, "descriptor %d is not open for %s", fd,
                       takes_acks ? "writing acknowledgements" : "reading commands");
    return 0;
}

int pc_control_check(const struct pc_control_settings *settings, struct pcollect_error *error)
{
    struct stat status[PC_CONTROL_ENDS] = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < settings->end_count; i++) {
        const struct pc_control_end *end = &settings->ends[i];
        result = end->path ? check_path(end->path, &status[i], error)
                           : check_descriptor(end->fd, i == PC_CONTROL_ACKS, &status[i], error);
    }
    if (result == 0 && S_ISFIFO(status[PC_CONTROL_ACKS].st_mode) &&
        pc_same_inode(&status[PC_CONTROL_COMMANDS], &status[PC_CONTROL_ACKS]))
        result = pc_fail(error, -EINVAL, "commands and acknowledgements need a FIFO each");
    return result < 0 ? pc_fail_at(error, result, "%s", settings->origin) : 0;
}

/* A FIFO that is open both ways needs no other side, so that harnesses may come and go. */
static int open_end(const struct pc_control_end *end)
{
    int fd = end->path ? open(end->path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                       : fcntl(end->fd, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (fd < 0)
        return -errno;
    if (!end->path || (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)))
        return fd;
    close(fd); /* it has been replaced since it was checked */
    return -ESTALE;
}

int pc_control_open(struct pc_control **made, struct pcollect_engine *engine,
                    const struct pc_control_settings *settings, struct pcollect_error *error)
{
    *made = NULL;
    int result = pc_control_check(settings, error);
    if (result < 0 || !settings->end_count)
        return result;
    struct pc_control *control = malloc(sizeof(*control));
    if (!control)
        return pc_no_memory(error);
    *control = (struct pc_control){.engine = engine, .fds = {-1, -1}};
    for (size_t i = 0; result >= 0 && i < settings->end_count; i++)
        if ((result = open_end(&settings->ends[i])) >= 0)
            control->fds[i] = result;
    if (result < 0 || (result = watch(control, take_commands)) < 0) {
        pc_control_free(control);
        return pc_fail_system(error, result, "%s: cannot open %s", settings->origin,
                              settings->text);
    }
    *made = control;
    return 0;
}

void pc_control_free(struct pc_control *control)
{
    if (!control)
        return;
    pc_loop_unwatch(&control->engine->context.loop, control->fds[PC_CONTROL_COMMANDS]);
    for (size_t i = 0; i < PC_CONTROL_ENDS; i++)
        pc_close(&control->fds[i]);
    free(control);
}
