/* cold_open COLD WARM: opens /etc/passwd that often, by a name whose page has not been touched and
 * then by one whose page has. The first calls have the flag O_NOCTTY. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char name[] = "/etc/passwd";
    int file = (int)syscall(SYS_memfd_create, "name", 0);
    if (argc != 3 || write(file, name, sizeof(name)) < 0)
        return 1;
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
        char *cold = mmap(NULL, sizeof(name), PROT_READ, MAP_PRIVATE, file, 0);
        close((int)syscall(SYS_openat, AT_FDCWD, cold, O_RDONLY | O_NOCTTY));
        munmap(cold, sizeof(name));
    }
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
        close((int)syscall(SYS_openat, AT_FDCWD, name, O_RDONLY));
    return 0;
}
