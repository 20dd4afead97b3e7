/* The names of the running kernel's code, in which modules and BPF programs come and go. */
#include "lib/analysis/symbols/demangle.h"
#include "lib/analysis/symbols/kernel.h"
#include "lib/analysis/symbols/storing.h"

static void read_list_again(struct pc_kernel *kernel)
{
    struct pc_kallsyms *list = &kernel->kallsyms;
    const char *path = list->path;
    pc_kallsyms_free(list);
    *list = (struct pc_kallsyms){0};
    pc_kallsyms_start(list, path, false);
    pc_symbols_free(&list->core);
    pc_kernel_code_take_list(&kernel->code, list);
}

/* The kernel has reported this code by a record of its own. */
static bool find_reported(const struct pc_kernel *kernel, const struct pc_mapping *mapping,
                          struct pc_placed_code *code)
{
    if (!mapping || !mapping->binary->symbols.list.count)
        return false;
    const struct pc_binary *program = mapping->binary;
    *code = (struct pc_placed_code){mapping->start, mapping->end - mapping->start,
                                    kernel->space->version, program->path,
                                    strcmp(program->name, PC_BPF_OWNER) == 0 ? PC_BPF_OWNER : NULL};
    return true;
}

/* Trampolines and the like: what is left in the list once modules and programs have been taken. */
static bool find_listed(const struct pc_kernel *kernel, uint64_t address,
                        struct pc_placed_code *code)
{
    for (size_t i = 0; i < kernel->kallsyms.modules.count; i++) {
        const struct pc_module_symbols *listed = &kernel->kallsyms.modules.items[i];
        bool is_builtin = strncmp(listed->name, "[__builtin__", strlen("[__builtin__")) == 0;
        const struct pc_symbol *symbol = is_builtin || strcmp(listed->name, PC_BPF_OWNER) == 0
                                             ? pc_symbols_find(&listed->symbols, address)
                                             : NULL;
        const char *name = symbol ? listed->symbols.names.data + symbol->name : NULL;
        if (name && strncmp(name, PC_BPF_PREFIX, strlen(PC_BPF_PREFIX)) != 0) {
            *code = (struct pc_placed_code){symbol->start, symbol->size, kernel->code.changes, name,
                                            listed->name};
            return true;
        }
    }
    return false;
}

/* Code outside the kernel's image. Its name is empty if nothing is known of it. */
static struct pc_placed_code find_placed(struct pc_kernel *kernel, const struct pc_mapping *mapping,
                                         uint64_t address)
{
    pc_kernel_look(kernel);
    if (pc_kernel_code_needs_list(&kernel->code, address))
        read_list_again(kernel);
    struct pc_placed_code code = {address, 1, kernel->code.changes + kernel->space->version, "",
                                  NULL};
    if (!pc_kernel_code_find(&kernel->code, address, kernel->binaries->time_ns, &code) &&
        !find_reported(kernel, mapping, &code))
        find_listed(kernel, address, &code);
    pc_allocated(kernel->binaries, !kernel->code.out_of_memory);
    return code;
}

static struct pc_place place_in_code(struct pc_kernel *kernel, const struct pc_placed_code *code,
                                     uint64_t address)
{
    struct pc_binaries *binaries = kernel->binaries;
    struct pc_binary *owner =
        code->owner
            ? pc_binary_get(binaries, &(struct pc_identity){.kind = PC_BINARY_MODULE}, code->owner)
            : kernel->image;
    char *name = pc_demangle(code->name);
    uint32_t frame =
        pc_allocated(binaries, owner && name) ? pc_binary_frame(binaries, owner, name, true) : 0;
    free(name);
    return (struct pc_place){frame, (uint32_t)(address - code->start)};
}

struct pc_place pc_kernel_place_live(struct pc_kernel *kernel, const struct pc_mapping *mapping,
                                     uint64_t address)
{
    struct pc_binaries *binaries = kernel->binaries;
    struct pc_binary *image = kernel->image;
    if (!image->loaded) {
        pc_kernel_look(kernel);
        pc_kernel_load(kernel);
        pc_kernel_code_take_list(&kernel->code, &kernel->kallsyms);
    }
    const struct pc_symbol *symbol = pc_symbols_find(&image->symbols, address);
    if (symbol && binaries->storing)
        pc_storing_put_symbol(binaries, image, symbol);
    if (!symbol && !image->notice) {
        struct pc_placed_code code = find_placed(kernel, mapping, address);
        binaries->fleeting = true;
        /* That there is no name is stored too, so that an earlier one does not hold on. */
        if (binaries->storing)
            pc_storing_put_code(binaries, image, &code);
        else if (*code.name)
            return place_in_code(kernel, &code, address);
    }
    return binaries->storing ? (struct pc_place){pc_binary_frame(binaries, image, "", false), 0}
                             : pc_binary_place(binaries, image, address);
}
