/* GNU build ids, found without an ELF library. Each function returns the id's length, or 0. */
#ifndef LIB_BASE_BUILD_ID_H
#define LIB_BASE_BUILD_ID_H

#include <stddef.h>
#include <stdint.h>

enum { PC_BUILD_ID_SIZE = 20 }; /* the most that a record holds */

/* In a file of ELF notes, such as /sys/kernel/notes. */
size_t pc_build_id_of_notes(int fd, uint8_t id[PC_BUILD_ID_SIZE]);
size_t pc_build_id_of_elf(int fd, uint8_t id[PC_BUILD_ID_SIZE]);

#endif
