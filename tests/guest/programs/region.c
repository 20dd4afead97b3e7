/*
 * region EVENTS MODE TURNS...: for each TURNS, prints the readings of a region that runs a loop of
 * two instructions that many times. For arm64. MODE says who reads, and how:
 *   plain   the thread itself       sealed  the same, with read(2) forbidden and a sleep first
 *   thread  another thread          child   a child process
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pcollect/self.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int forbid_reading(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {sizeof(rules) / sizeof(rules[0]), rules};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void *print_readings(void *self)
{
    const struct pcollect_reading *readings;
    int count = pcollect_self_read(self, &readings, NULL);
    for (int i = 0; i < count; i++)
        printf("%s %llu %llu\n", pcollect_status_name(readings[i].status),
               (unsigned long long)readings[i].count, (unsigned long long)readings[i].enabled_ns);
    fflush(stdout);
    return NULL;
}

static void end_region(struct pcollect_self *self, const char *mode)
{
    pthread_t thread;
    if (strcmp(mode, "thread") == 0) {
        if (pthread_create(&thread, NULL, print_readings, self) == 0)
            pthread_join(thread, NULL);
    } else if (strcmp(mode, "child") != 0) {
        print_readings(self);
    } else if (fork() == 0) {
        print_readings(self);
        pcollect_self_close(self);
        _exit(0);
    }
}

int main(int argc, char **argv)
{
    struct pcollect_self *self;
    struct pcollect_error error;
    const struct pcollect_reading *readings;
    int status = 0;
    if (argc < 3 || pcollect_self_open(&self, argv[1], NULL, &error) < 0) {
        fprintf(stderr, "%s\n", argc < 3 ? "too few arguments" : error.message);
        return 1;
    }
    bool sealed = strcmp(argv[2], "sealed") == 0;
    if (sealed && forbid_reading() < 0)
        return 1;
    for (int i = 3; i < argc; i++) {
        unsigned long long turns = strtoull(argv[i], NULL, 10);
        if (sealed)
            usleep(1000);
        pcollect_self_read(self, &readings, NULL);
        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
        end_region(self, argv[2]);
    }
    wait(&status);
    pcollect_self_close(self);
    return status != 0;
}
