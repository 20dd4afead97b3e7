/* Preloaded, it plays a dead file system and a dead name server while the file "stall" exists.
 * It makes the directory "stalled" when a call is held. No name is ever really looked up:
 * "receiver.test" is 127.0.0.1, and there is no other. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void stall(void)
{
    while (access("stall", F_OK) == 0) {
        mkdir("stalled", 0700);
        usleep(10000);
    }
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    stall();
    return (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    stall();
    return strcmp(name, "receiver.test") == 0 ? real("127.0.0.1", service, req, pai) : EAI_NONAME;
}
