/* fork_storm N: two processes each fork N children, every one of which calls getppid once. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2 || fork() < 0)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t child = fork();
        if (child == 0)
            _exit(syscall(SYS_getppid) < 0);
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            return 1;
    }
    wait(NULL);
    return 0;
}
