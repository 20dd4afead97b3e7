/* Names for kernel addresses, from the running kernel only if it is the recorded one. */
#ifndef LIB_ANALYSIS_SYMBOLS_KERNEL_H
#define LIB_ANALYSIS_SYMBOLS_KERNEL_H

#include "lib/analysis/symbols/kernel_code.h"
#include "lib/analysis/symbols/space.h"

struct pc_kernel {
    struct pc_binaries *binaries;
    struct pc_binary *image;
    struct pc_space *space; /* modules and BPF programs */
    struct pc_build_id build_id;
    uint64_t anchor; /* where _text was, or _stext; 0 if unknown */
    bool anchor_is_stext;
    uint64_t shift; /* from recorded addresses to those of the symbols */
    bool running;   /* the symbols are the running kernel's */
    struct pc_kallsyms kallsyms;
    struct pc_kernel_code code; /* of the running kernel */
    uint64_t looked_epoch;      /* at `code`, plus one */
};

int pc_kernel_init(struct pc_kernel *kernel, struct pc_binaries *binaries, uint32_t *versions);
void pc_kernel_free(struct pc_kernel *kernel);

/* Starts reading symbols in the background, if the sources allow a thread. */
void pc_kernel_prepare(struct pc_kernel *kernel);

/* Takes note of the kernel's or a module's code. Returns the binary to map there, or NULL. */
struct pc_binary *pc_kernel_describe(struct pc_kernel *kernel, const char *path,
                                     const struct pc_mapping *mapping,
                                     const struct pc_build_id *id);

/* A binary for generated code, such as a BPF program, whose name is at offset 0. NULL
 * without memory. */
struct pc_binary *pc_kernel_program(struct pc_kernel *kernel, const char *name);

/* Reads the image's symbols, unless that has been tried. */
void pc_kernel_load(struct pc_kernel *kernel);
/* Brings `code` up to date, once in each epoch. */
void pc_kernel_look(struct pc_kernel *kernel);
/* What pc_kernel_place does in a live run. */
struct pc_place pc_kernel_place_live(struct pc_kernel *kernel, const struct pc_mapping *mapping,
                                     uint64_t address);

/* Whether pc_kernel_place would have to wait for the background reading. */
bool pc_kernel_is_busy(const struct pc_kernel *kernel);

/* `mapping` is what `space` had at the address, or NULL. */
struct pc_place pc_kernel_place(struct pc_kernel *kernel, const struct pc_mapping *mapping,
                                uint64_t address);

#endif
