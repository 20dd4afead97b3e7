/*
 * faults allocations|calls SCENARIO CONFIG FIRST STEP
 *
 * Plays the scenario again and again, each time in a new process and with the next allocation or
 * system call failing. Prints a line for each fault that was mishandled, and then the totals.
 */
#include "lib/base/file.h"
#include "tests/programs/embed/allocator.h"
#include "tests/programs/embed/calls.h"
#include "tests/programs/embed/scenarios.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_MISHANDLED = 100, SECONDS_EACH = 30 };

/* Shared with the process that plays. */
static struct attempt {
    struct outcome outcome;
    bool untouched; /* the scenario ended before the fault was due */
    bool leaked_memory;
    int leaked_descriptors, leaked_rings;
    long call;    /* the number of the system call that failed */
    bool excused; /* a crash or a leak would be another library's own */
} * attempt;

/* Functions of other libraries that crash or leak when one of their own allocations fails. */
static const char *const flawed[] = {"regcomp", "curl_multi_socket_action", "MHD_start_daemon"};

static _Unwind_Reason_Code check_frame(struct _Unwind_Context *frame, void *unused)
{
    Dl_info found;
    (void)unused;
    if (dladdr((void *)_Unwind_GetIP(frame), &found) && found.dli_sname)
        for (size_t i = 0; i < sizeof(flawed) / sizeof(flawed[0]); i++)
            attempt->excused |= strcmp(found.dli_sname, flawed[i]) == 0;
    return _URC_NO_REASON;
}

static void find_excuse(void)
{
    _Unwind_Backtrace(check_frame, NULL);
}

static int mapped_rings(void)
{
    struct pc_buffer maps = {0};
    int count = 0;
    pc_read_file(AT_FDCWD, "/proc/self/maps", &maps, SIZE_MAX / 2);
    for (const char *at = maps.data; at && (at = strstr(at, "[perf_event]")); at++)
        count++;
    pc_buffer_free(&maps);
    return count;
}

static _Noreturn void play_once(char **argv, bool calls, long index)
{
    int descriptors = pc_count_descriptors();
    alarm(SECONDS_EACH);
    fail_allocation_after(calls ? -1 : index, find_excuse);
    if (calls && !fail_call_after(index))
        _exit(1);
    play(argv[2], argv[3], &attempt->outcome);
    attempt->call = failed_call();
    attempt->untouched = !allocation_failed() && attempt->call < 0;
    attempt->leaked_memory = memory_leaked();
    attempt->leaked_descriptors = pc_count_descriptors() - descriptors;
    attempt->leaked_rings = mapped_rings();
    _exit(0);
}

static const char *fault_in(int status, const struct outcome *clean)
{
    const struct outcome *outcome = &attempt->outcome;
    if (status != 0)
        return attempt->excused ? NULL : "crashed or hung";
    if (attempt->leaked_memory && !attempt->excused)
        return "leaked memory";
    if ((attempt->leaked_descriptors && !attempt->excused) || attempt->leaked_rings)
        return "leaked a descriptor or a ring";
    if (outcome->result < 0 &&
        (outcome->error.code != outcome->result || !outcome->error.message[0]))
        return "failed without saying why";
    if (outcome->result == -EINVAL)
        return "blamed the config";
    if (outcome->result == 0 && outcome->doubts <= clean->doubts &&
        outcome->digest != clean->digest)
        return "gave another result without a word";
    return NULL;
}

/* The dynamic linker has leaks of its own when it fails, so plugins stay loaded throughout. */
static void pin_plugins(void)
{
    glob_t found;
    if (glob(PLUGIN_DIRECTORY "/{sources/*,on-demand/*,outputs/p*,namers/*}.so", GLOB_BRACE, NULL,
             &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        void *plugin = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
        /* It also allocates a library's thread-local variables at their first use, for good. This
         * thread comes to use libelf's if the namer cannot start its own. */
        int (*last_error)(void) = plugin ? dlsym(plugin, "elf_errno") : NULL;
        if (last_error)
            last_error();
    }
    globfree(&found);
}

int main(int argc, char **argv)
{
    struct outcome clean;
    attempt =
        mmap(NULL, sizeof(*attempt), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc != 6 || attempt == MAP_FAILED)
        return 2;
    bool calls = strcmp(argv[1], "calls") == 0;
    pin_plugins();
    play(argv[2], argv[3], &clean);
    if (clean.result < 0) {
        printf("without faults: %s\n", clean.error.message);
        return 1;
    }

    long index = strtol(argv[4], NULL, 10), tried = 0, errors = 0, mishandled = 0;
    do {
        int status = -1;
        *attempt = (struct attempt){0};
        fflush(stdout);
        pid_t pid = fork();
        if (pid == 0)
            play_once(argv, calls, index);
        waitpid(pid, &status, 0);
        const char *fault = fault_in(status, &clean);
        if (fault)
            printf("%s %ld (call %ld, wait status %#x) %s: %s\n", argv[1], index, attempt->call,
                   (unsigned)status, fault, attempt->outcome.error.message);
        mishandled += fault != NULL;
        errors += attempt->outcome.result < 0;
        index += strtol(argv[5], NULL, 10);
        tried++;
    } while (!attempt->untouched && mishandled < MOST_MISHANDLED);
    printf("faults %ld errors %ld\n", tried - 1, errors);
    return mishandled != 0;
}
