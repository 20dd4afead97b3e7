/* containers COUNT MILLISECONDS PROGRAM: starts and ends containers one after another, as a kubelet
 * and its runtime would. Each has a pod, a cgroup and a file system of its own, with a copy of
 * PROGRAM that has a build id of its own, and lives that long after PROGRAM has written a line. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static char program[1 << 20];
static ssize_t program_size;

static void put_file(const char *path, const void *data, ssize_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0755);
    REQUIRE(fd >= 0 && write(fd, data, (size_t)size) == size && close(fd) == 0);
}

static void enter(const char *cgroup, int number, int output)
{
    static const char note[] = "\3\0\0\0GNU";
    char *id = memmem(program, (size_t)program_size, note, sizeof(note));
    REQUIRE(id && chdir(cgroup) == 0);
    put_file("cgroup.procs", "0", 1);
    REQUIRE(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0);
    REQUIRE(mount("", "/run", "tmpfs", 0, NULL) == 0 && dup2(output, STDOUT_FILENO) >= 0);
    memcpy(id + sizeof(note), &number, sizeof(number));
    put_file("/run/server", program, program_size);
    REQUIRE(execl("/run/server", "server", "touch", "say", "pause", NULL) == 0);
}

static void run_container(int number, unsigned milliseconds)
{
    char uid[48], pod[128], cgroup[256], link[256], target[256], line[16];
    int ends[2];
    snprintf(uid, sizeof(uid), "00000000-0000-0000-0000-%012d", number);
    snprintf(pod, sizeof(pod), "/sys/fs/cgroup/kubepods/pod%s", uid);
    snprintf(cgroup, sizeof(cgroup), "%s/%08d%056d", pod, number, 0);
    snprintf(link, sizeof(link), "/var/log/containers/job-%d_batch_task-%s.log", number,
             strrchr(cgroup, '/') + 1);
    snprintf(target, sizeof(target), "/var/log/pods/batch_job-%d_%s/task/0.log", number, uid);
    REQUIRE(mkdir(pod, 0755) == 0 && mkdir(cgroup, 0755) == 0 && pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        enter(cgroup, number, ends[1]);
    REQUIRE(child > 0 && close(ends[1]) == 0 && read(ends[0], line, sizeof(line)) > 0);
    REQUIRE(symlink(target, link) == 0 && usleep(1000 * milliseconds) == 0);
    REQUIRE(kill(child, SIGKILL) == 0 && wait(NULL) == child && close(ends[0]) == 0);
    REQUIRE(rmdir(cgroup) == 0 && rmdir(pod) == 0 && unlink(link) == 0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4);
    program_size = read(open(argv[3], O_RDONLY | O_CLOEXEC), program, sizeof(program));
    REQUIRE(program_size > 0);
    for (int number = 1; number <= strtol(argv[1], NULL, 10); number++)
        run_container(number, (unsigned)strtoul(argv[2], NULL, 10));
    return 0;
}
