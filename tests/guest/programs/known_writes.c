/*
 * Usage: known_writes TIMES [SIZE]
 *
 * Each time, calls pwrite on descriptor 900 with 3 bytes and on 901 with SIZE, or 70,000. Neither
 * is open. Then it asks about the file "" in the working folder, whose descriptor is negative.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    long size = count > 2 ? strtol(arguments[2], NULL, 10) : 70000;
    for (long left = strtol(arguments[1], NULL, 10); left > 0; left--) {
        syscall(SYS_pwrite64, 900L, 0x1234L, 3L, 0L, 0L, 0L);
        syscall(SYS_pwrite64, 901L, 0x1234L, size, 0L, 0L, 0L);
        syscall(SYS_faccessat, (long)AT_FDCWD, "", (long)R_OK);
    }
    return 0;
}
