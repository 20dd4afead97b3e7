/* A 32-bit x86 program. It calls getppid 100 times, writes a byte, and ends with its standard input.
 * With an argument, it first forks and leaves all that to the child. */
        .globl _start
_start: cmpl $1, (%esp)
        je 1f
        mov $2, %eax            /* fork */
        int $0x80
        test %eax, %eax
        jnz 3f
1:      mov $100, %esi
2:      mov $64, %eax           /* getppid */
        int $0x80
        dec %esi
        jnz 2b
        mov $4, %eax            /* write */
        mov $1, %ebx
        mov %esp, %ecx
        mov $1, %edx
        int $0x80
        mov $3, %eax            /* read */
        xor %ebx, %ebx
        int $0x80
3:      mov $1, %eax            /* exit */
        xor %ebx, %ebx
        int $0x80
