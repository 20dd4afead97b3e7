/* Call frame information, from .eh_frame or .debug_frame: where a function has left its caller's
 * registers. Any user can run a damaged file, so a search takes little time and no memory. */
#ifndef LIB_ANALYSIS_DWARF_FRAMES_H
#define LIB_ANALYSIS_DWARF_FRAMES_H

#include "lib/analysis/dwarf/file.h"
#include "lib/analysis/symbols/table.h"

enum { PC_UNWIND_REGISTERS = 33, PC_LONGEST_FRAME_EXPRESSION = 32 };

/* A zeroed one is empty. It must not move once it has been read. */
struct pc_frame_table {
    struct pc_dwarf_context context;
    struct pc_dwarf_file file;
    struct pc_debug_section section;
    uint64_t address; /* of the section */
    unsigned word;
    bool is_eh_frame;
    struct pc_symbols functions; /* with the offset of each one's entry in place of a name */
};

/* One step of a DWARF expression. */
struct pc_dwarf_operation {
    uint8_t atom;
    uint64_t number, number2;
};

/* How to find a value. */
struct pc_frame_place {
    enum {
        PC_PLACE_UNCHANGED,
        PC_PLACE_UNDEFINED,
        PC_PLACE_OFFSET,    /* from the frame's address */
        PC_PLACE_REGISTER,  /* in register `number`; for the frame's address, plus `offset` */
        PC_PLACE_EXPRESSION /* of `number` bytes, at `offset` in the section */
    } kind;
    bool is_value; /* an offset or an expression gives the value, not its address */
    uint64_t number, offset;
};

struct pc_frame_row {
    struct pc_frame_place frame_address, registers[PC_UNWIND_REGISTERS];
    struct pc_frame_place by_register; /* the last `frame_address` that was no expression */
    uint64_t return_register;
    bool signal; /* the caller was interrupted, rather than making a call */
};

/* Each gives false without memory. A file that lacks the section leaves the table empty. The first
 * needs `elf` for as long as the table is used, though it may be detached. */
bool pc_frame_table_read_eh(struct pc_frame_table *table, struct pc_elf *elf);
bool pc_frame_table_read_debug(struct pc_frame_table *table, struct pc_elf *elf);
void pc_frame_table_free(struct pc_frame_table *table);
size_t pc_frame_table_size(const struct pc_frame_table *table);

/* False if the table has nothing, or nothing sound, for the address. */
bool pc_frame_table_find(struct pc_frame_table *table, uint64_t address, struct pc_frame_row *row);
/* For a PC_PLACE_EXPRESSION. Returns the number of operations, or 0 if there are too many. What
 * follows an operation with unknown operands is not to be trusted. */
size_t pc_frame_table_expression(struct pc_frame_table *table, const struct pc_frame_place *place,
                                 struct pc_dwarf_operation operations[PC_LONGEST_FRAME_EXPRESSION]);

#endif
