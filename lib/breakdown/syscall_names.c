#include "lib/breakdown/syscall_names.h"

#include "lib/base/vector.h"
#include "lib/breakdown/description.h"
#include "syscall_lists.h" /* made by cmake/SyscallLists.cmake */

#include <asm/unistd.h>

/* Calls that headers may not have yet. They have the same numbers on every architecture. */
#define RECENT_SYSCALLS(CALL)                                                                      \
    CALL(cachestat, 451)                                                                           \
    CALL(fchmodat2, 452) CALL(map_shadow_stack, 453) CALL(futex_wake, 454) CALL(futex_wait, 455)   \
        CALL(futex_requeue, 456) CALL(statmount, 457) CALL(listmount, 458)                         \
            CALL(lsm_get_self_attr, 459) CALL(lsm_set_self_attr, 460) CALL(lsm_list_modules, 461)  \
                CALL(mseal, 462) CALL(setxattrat, 463) CALL(getxattrat, 464)                       \
                    CALL(listxattrat, 465) CALL(removexattrat, 466) CALL(open_tree_attr, 467)      \
                        CALL(file_getattr, 468) CALL(file_setattr, 469)

/* All names are one string, because a table of pointers would have to be relocated at each start.
 */
#define NAME(name, number) #name "\0"
#define NUMBER(name, number) (uint16_t)(number),

static const char native_names[] = RECENT_SYSCALLS(NAME) NATIVE_SYSCALLS(NAME);
static const uint16_t native_numbers[] = {RECENT_SYSCALLS(NUMBER) NATIVE_SYSCALLS(NUMBER)};
static const char narrow_names[] = RECENT_SYSCALLS(NAME) SYSCALLS_32_BIT(NAME);
static const uint16_t narrow_numbers[] = {RECENT_SYSCALLS(NUMBER) SYSCALLS_32_BIT(NUMBER)};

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
