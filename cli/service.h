/* Running as a service: its privilege, and telling systemd how it is doing by sd_notify(3). */
#ifndef CLI_SERVICE_H
#define CLI_SERVICE_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

struct pc_service {
    int fd; /* -1 outside a service */
    struct sockaddr_un address;
    socklen_t address_size;
    uint64_t watchdog_ns; /* between two signs of life; 0: none are wanted */
    uint64_t watchdog_due_ns;
};

/* Takes systemd's variables out of the environment, so that a command does not speak for us. */
void pc_service_open(struct pc_service *service);
void pc_service_close(struct pc_service *service);

void pc_service_notify(const struct pc_service *service, const char *state);
void pc_service_notify_reloading(const struct pc_service *service);

/* Gives a sign of life if one is due. Returns when the next is due, or UINT64_MAX. */
uint64_t pc_service_keep_alive(struct pc_service *service);

/* Gives up CAP_SYS_ADMIN for good, unless the kernel would then refuse system-wide events. Call it
 * before any thread starts. Returns 0 in both cases, or a negative errno. */
int pc_service_drop_admin(void);

#endif
