/* GNU build ids, found without an ELF library. */
#ifndef LIB_BASE_BUILD_ID_H
#define LIB_BASE_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PC_BUILD_ID_SIZE = 20 }; /* the most that a record holds */

struct pc_build_id {
    uint8_t size; /* 0: unknown */
    uint8_t bytes[PC_BUILD_ID_SIZE];
};

/* Keeps the start of a longer id. */
struct pc_build_id pc_build_id(const void *bytes, size_t size);
bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b);
/* Writes 2 * size hex digits and a NUL. */
void pc_build_id_text(const uint8_t *bytes, size_t size, char *text);

/* These three return the id's length, or 0. This one points *id into ELF notes in memory. */
size_t pc_build_id_find(const void *notes, size_t size, const uint8_t **id);
/* In a file of ELF notes, such as /sys/kernel/notes. */
size_t pc_build_id_of_notes(int fd, uint8_t id[PC_BUILD_ID_SIZE]);
size_t pc_build_id_of_elf(int fd, uint8_t id[PC_BUILD_ID_SIZE]);

#endif
