#include "cli/process.h"

#include "cli/messages.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* What we were started with, and so what a command must be started with. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
    bool descriptors_raised;
} inherited;

static char plugin_directory[PATH_MAX];

/* Otherwise the next descriptor opened would take the stream's number, and get its output. The
 * stand-ins fail every read and write, and a command finds the streams closed as we did. */
static void hold_closed_streams(void)
{
    struct pollfd streams[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
    int ready = poll(streams, PC_COUNT(streams), 0);
    for (size_t i = 0; ready > 0 && i < PC_COUNT(streams); i++)
        if (streams[i].revents & POLLNVAL)
            open("/", O_PATH | O_CLOEXEC);
}

static void raise_descriptor_limit(void)
{
    if (getrlimit(RLIMIT_NOFILE, &inherited.descriptors) < 0)
        return;
    struct rlimit raised = {inherited.descriptors.rlim_max, inherited.descriptors.rlim_max};
    inherited.descriptors_raised =
        inherited.descriptors.rlim_cur < raised.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0;
}

static void find_plugins(const char *plugins_from_program)
{
    size_t room = sizeof(plugin_directory) - strlen(plugins_from_program) - 1;
    ssize_t length = readlink("/proc/self/exe", plugin_directory, room);
    char *slash = length > 0 ? memrchr(plugin_directory, '/', (size_t)length) : NULL;
    if (!slash || (size_t)length == room) {
        plugin_directory[0] = '\0';
        return;
    }
    /* The link has no symbolic links in it, so ".." can be taken off as text. */
    const char *rest = plugins_from_program;
    for (; strncmp(rest, "../", 3) == 0; rest += 3)
        if (slash > plugin_directory)
            slash = memrchr(plugin_directory, '/', (size_t)(slash - plugin_directory));
    memcpy(slash + 1, rest, strlen(rest) + 1);
}

void pc_process_begin(const char *plugins_from_program)
{
    hold_closed_streams();
    raise_descriptor_limit();
    find_plugins(plugins_from_program);

    sigset_t write_failures;
    sigemptyset(&write_failures);
    sigaddset(&write_failures, SIGPIPE);
    sigaddset(&write_failures, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &write_failures, &inherited.mask);
    /* While SIGCHLD is ignored, the kernel throws a command's exit status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
}

void pc_process_restore(void)
{
    if (inherited.descriptors_raised)
        setrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    if (inherited.on_child.sa_handler != SIG_DFL)
        sigaction(SIGCHLD, &inherited.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

int pc_process_end(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    /* A reader such as `head` has seen all that it wants. */
    if (errno != EPIPE)
        pc_say("cannot write to standard output: %s", strerror(errno));
    return PC_EXIT_FAILURE;
}

const char *pc_plugin_directory(void)
{
    return plugin_directory[0] ? plugin_directory : NULL;
}

static void log_message(void *context, enum pcollect_log_level level, const char *message)
{
    (void)context;
    pc_say("%s%s", level == PCOLLECT_LOG_WARNING ? "warning: " : "", message);
}

struct pcollect_options pc_engine_options(const struct pc_arguments *arguments)
{
    bool has_command = arguments->subcommand->takes_command && arguments->operands[0];
    return (struct pcollect_options){
        .size = sizeof(struct pcollect_options),
        .plugin_directory = pc_plugin_directory(),
        .command = has_command ? (const char *const *)arguments->operands : NULL,
        .invocation = (const char *const *)arguments->invocation,
        .on_log = log_message};
}

void pc_say(const char *format, ...)
{
    struct pcollect_error said;
    va_list args;
    va_start(args, format);
    pc_vfail(&said, 0, format, args);
    va_end(args);

    struct pc_buffer line = {0};
    fflush(stdout); /* so that on one terminal or pipe, it follows what it is about */
    pc_escape_terminal(&line, said.message);
    pc_messages_write(pc_buffer_string(&line) ?: "out of memory");
    pc_buffer_free(&line);
}

int pc_print_buffer(struct pc_buffer *text, struct pcollect_error *error)
{
    int result = text->failed ? pc_no_memory(error) : 0;
    if (result == 0 && text->length)
        fwrite(text->data, 1, text->length, stdout);
    pc_buffer_free(text);
    return result;
}

int pc_report(const struct pcollect_error *error)
{
    pc_say("%s", error->message);
    return error->code == -EINVAL ? PC_EXIT_USAGE : PC_EXIT_FAILURE;
}
