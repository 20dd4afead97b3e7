/*
 * phased STEP...: a harness that steers its own measurement through the FIFOs `ctl` and `ack`.
 * A *call* is getpriority(77, $PHASED_TAG), which nothing else makes. The steps are:
 *
 *   N     makes N calls                    WORDS  sends that command, and waits for its answer
 *   +N    a child makes N calls, and ends  ~N     sleeps for N ms
 *   {N    starts `phased } N`, and waits until that is asleep in a read of descriptor 78
 *   !     wakes that child, and waits until it has made its calls and ended
 *   ^N    computes for N ms of CPU time
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NO_SUCH_KIND = 77, GATE = 78 };

static int commands, acks, gate[2];
static pid_t sleeper;
static long tag; /* sets it apart from the copies that other tests are running */

static void require(int condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(1);
}

__attribute__((noinline)) static void make_calls(long count)
{
    while (count-- > 0)
        syscall(SYS_getpriority, NO_SUCH_KIND, tag);
}

__attribute__((noinline)) static void compute(long ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

__attribute__((noinline)) static void wait_at_gate(void)
{
    char byte;
    require(read(GATE, &byte, 1) == 1, "gate");
}

static void send_command(const char *words)
{
    char ack[8];
    require(dprintf(commands, "%s\n", words) > 0, "ctl");
    require(read(acks, ack, sizeof(ack)) == 5 && memcmp(ack, "ack\n", 5) == 0, "ack");
}

static int is_at_gate(pid_t pid)
{
    char path[32], text[64] = "";
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    int fd = open(path, O_RDONLY);
    require(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, path);
    close(fd);
    return strstr(text, "(sleeper") && strstr(text, ") S ");
}

static void start_sleeper(const char *program, const char *calls)
{
    require(pipe(gate) == 0 && (sleeper = fork()) >= 0, "fork");
    if (sleeper == 0) {
        dup2(gate[0], GATE);
        execl(program, program, "}", calls, (char *)NULL);
        _exit(1);
    }
    while (!is_at_gate(sleeper))
        usleep(1000);
}

static void await(pid_t pid)
{
    int status;
    require(waitpid(pid, &status, 0) == pid && status == 0, "child");
}

static void call_in_child(long calls)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_NAME, "child");
        make_calls(calls);
        _exit(0);
    }
    await(pid);
}

static void take_step(const char *program, const char *step)
{
    long number = strtol(step + 1, NULL, 10);
    if (*step >= '0' && *step <= '9') {
        make_calls(strtol(step, NULL, 10));
    } else if (*step == '+') {
        call_in_child(number);
    } else if (*step == '~') {
        usleep((useconds_t)number * 1000);
    } else if (*step == '^') {
        compute(number);
    } else if (*step == '{') {
        start_sleeper(program, step + 1);
    } else if (*step == '!') {
        require(write(gate[1], "", 1) == 1, "gate");
        await(sleeper);
    } else {
        send_command(step);
    }
}

int main(int argc, char **argv)
{
    tag = strtol(getenv("PHASED_TAG") ?: "0", NULL, 10);
    if (argc == 3 && strcmp(argv[1], "}") == 0) {
        char name[32];
        snprintf(name, sizeof(name), "sleeper%ld", tag);
        prctl(PR_SET_NAME, name);
        wait_at_gate();
        make_calls(strtol(argv[2], NULL, 10));
        return 0;
    }
    commands = open("ctl", O_RDWR);
    acks = open("ack", O_RDWR);
    for (int i = 1; i < argc; i++)
        take_step(argv[0], argv[i]);
    return 0;
}
