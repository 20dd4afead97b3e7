#include "lib/breakdown/syscall_names.h"

#include "lib/base/vector.h"
#include "lib/breakdown/description.h"
#include "syscall_lists.h" /* made by cmake/SyscallLists.cmake */

#include <asm/unistd.h>

/* All names are one string, because a table of pointers would have to be relocated at each start.
 */
#define NAME(name, number) #name "\0"
#define NUMBER(name, number) (uint16_t)(number),

static const char native_names[] = NATIVE_SYSCALLS(NAME);
static const uint16_t native_numbers[] = {NATIVE_SYSCALLS(NUMBER)};
static const char narrow_names[] = "" SYSCALLS_32_BIT(NAME); /* empty but on x86-64 */
static const uint16_t narrow_numbers[] = {SYSCALLS_32_BIT(NUMBER) 0};

void pc_append_syscall_name(struct pc_buffer *text, uint64_t number)
{
    bool narrow = (number & PC_SYSCALL_32_BIT) && sizeof(long) > sizeof(uint32_t);
    const char *name = narrow ? narrow_names : native_names;
    const uint16_t *numbers = narrow ? narrow_numbers : native_numbers;
    for (size_t i = 0; *name; i++, name += strlen(name) + 1) {
        if (numbers[i] == (uint32_t)number) {
            pc_buffer_text(text, name);
            return;
        }
    }
    pc_buffer_printf(text, "syscall%s_%d", narrow ? "32" : "", (int32_t)number);
}
