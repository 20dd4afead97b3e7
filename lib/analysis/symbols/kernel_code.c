#include "lib/analysis/symbols/kernel_code.h"

#include "lib/base/build_id.h"
#include "lib/base/clock.h"
#include "lib/base/modules.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FUNCTIONS = 256, REMEMBERED_SECONDS = 60 };

static int add_region(struct pc_kernel_code *code, struct pc_code_region *region)
{
    region->until_ns = UINT64_MAX;
    region->seen = true;
    code->changes++;
    return PC_PUSH(&code->regions, *region);
}

static int see_module(void *context, const char *name, uint64_t start, uint64_t size)
{
    struct pc_kernel_code *code = context;
    for (size_t i = 0; i < code->regions.count; i++) {
        struct pc_code_region *known = &code->regions.items[i];
        if (known->start == start && known->size == size && known->until_ns == UINT64_MAX &&
            strcmp(known->name, name) == 0) {
            known->seen = true;
            return 0;
        }
    }
    struct pc_code_region region = {start, size, .since_ns = pc_clock_ns(CLOCK_MONOTONIC)};
    snprintf(region.name, sizeof(region.name), "%s", name);
    return start ? add_region(code, &region) : 0;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int add_program(struct pc_kernel_code *code, uint32_t id)
{
    uint64_t starts[MOST_FUNCTIONS] = {0};
    uint32_t sizes[MOST_FUNCTIONS] = {0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MOST_FUNCTIONS,
                                 .nr_jited_func_lens = MOST_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .jited_func_lens = (uintptr_t)sizes};
    union bpf_attr attr;
    memset(&attr, 0, sizeof(attr));
    attr.prog_id = id;
    int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr), result = 0;
    if (fd < 0)
        return 0;
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = sizeof(info);
    attr.info.info = (uintptr_t)&info;
    bool told = call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
    close(fd);
    char tag[2 * BPF_TAG_SIZE + 1];
    pc_build_id_text(info.tag, BPF_TAG_SIZE, tag);
    uint64_t age = pc_clock_ns(CLOCK_BOOTTIME) - info.load_time, now = pc_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; told && result == 0 && i < MOST_FUNCTIONS && starts[i]; i++) {
        struct pc_code_region region = {starts[i], sizes[i], id,
                                        .since_ns = age < now ? now - age : 0};
        /* This stands in if the list lacks it. The list has the whole name, and those of parts. */
        snprintf(region.name, sizeof(region.name), PC_BPF_PREFIX "%s%s%.*s", tag,
                 *info.name ? "_" : "", (int)sizeof(info.name), info.name);
        result = add_region(code, &region);
    }
    return result;
}

static int see_programs(struct pc_kernel_code *code)
{
    union bpf_attr attr;
    size_t known = code->regions.count, next = 0;
    int result = 0;
    memset(&attr, 0, sizeof(attr));
    /* Both the ids and the regions of programs come in rising order. */
    for (; result == 0 && call_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0;
         attr.start_id = attr.next_id) {
        bool is_new = true;
        for (; next < known && code->regions.items[next].program <= attr.next_id; next++) {
            struct pc_code_region *region = &code->regions.items[next];
            region->seen |= region->program == attr.next_id;
            is_new &= region->program != attr.next_id;
        }
        if (is_new)
            result = add_program(code, attr.next_id);
    }
    return result;
}

void pc_kernel_code_look(struct pc_kernel_code *code)
{
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    code->out_of_memory |= (pc_visit_modules(see_module, code) ?: see_programs(code)) == -ENOMEM;
    for (size_t i = 0; i < code->regions.count; i++) {
        struct pc_code_region *region = &code->regions.items[i];
        bool is_forgotten = region->until_ns != UINT64_MAX &&
                            region->until_ns + REMEMBERED_SECONDS * PC_SECOND < code->looked_ns;
        if (!region->seen && region->until_ns == UINT64_MAX) {
            region->until_ns = code->looked_ns;
            code->changes++;
        }
        region->seen = false;
        if (is_forgotten)
            pc_symbols_free(&region->symbols);
        else
            code->regions.items[kept++] = *region;
    }
    code->regions.count = kept;
    code->looked_ns = now;
}

static bool spans(const struct pc_code_region *region, uint64_t address)
{
    return address - region->start < region->size;
}

bool pc_kernel_code_needs_list(const struct pc_kernel_code *code, uint64_t address)
{
    for (size_t i = 0; i < code->regions.count; i++) {
        const struct pc_code_region *region = &code->regions.items[i];
        if (!region->listed && region->until_ns == UINT64_MAX && spans(region, address))
            return true;
    }
    return false;
}

static void take_symbols(struct pc_code_region *region, struct pc_module_symbols *listed)
{
    if (!region->program && strcmp(listed->name, region->name) == 0) {
        region->symbols = listed->symbols;
        listed->symbols = (struct pc_symbols){0};
    } else if (region->program && strcmp(listed->name, PC_BPF_OWNER) == 0) {
        const struct pc_symbol *symbol = pc_symbols_find(&listed->symbols, region->start);
        const char *name = symbol ? listed->symbols.names.data + symbol->name : "";
        if (strncmp(name, PC_BPF_PREFIX, strlen(PC_BPF_PREFIX)) == 0 &&
            symbol->start == region->start)
            pc_symbols_add(&region->symbols, region->start, region->size, PC_RANK_LATEST, name,
                           strlen(name));
    }
}

void pc_kernel_code_take_list(struct pc_kernel_code *code, struct pc_kallsyms *list)
{
    /* What has gone while the list was read may have left its address to another. */
    size_t known = code->regions.count;
    uint64_t before_ns = code->looked_ns;
    pc_kernel_code_look(code);
    for (size_t i = 0; i < known && i < code->regions.count; i++) {
        struct pc_code_region *region = &code->regions.items[i];
        if (region->listed || region->until_ns < (region->program ? UINT64_MAX : before_ns))
            continue;
        for (size_t m = 0; m < list->modules.count; m++)
            take_symbols(region, &list->modules.items[m]);
        region->listed = true;
        code->out_of_memory |= region->symbols.out_of_memory;
    }
}

static bool was_there(const struct pc_code_region *region, uint64_t time_ns)
{
    return region->since_ns <= time_ns && time_ns <= region->until_ns;
}

const struct pc_code_region *pc_kernel_code_program(const struct pc_kernel_code *code,
                                                    uint64_t address, uint64_t time_ns)
{
    for (size_t i = 0; i < code->regions.count; i++) {
        const struct pc_code_region *region = &code->regions.items[i];
        if (region->program && spans(region, address) && was_there(region, time_ns))
            return region;
    }
    return NULL;
}

/* Nothing says when a module came or went, so between two looks it is taken to have been there if
 * no other was seen at the address. */
static const struct pc_code_region *module_at(const struct pc_kernel_code *code, uint64_t address,
                                              uint64_t time_ns)
{
    const struct pc_code_region *only = NULL;
    size_t candidates = 0;
    for (size_t i = 0; i < code->regions.count; i++) {
        const struct pc_code_region *region = &code->regions.items[i];
        if (region->program || (region->listed ? !pc_symbols_find(&region->symbols, address)
                                               : !spans(region, address)))
            continue;
        if (region->listed && was_there(region, time_ns))
            return region;
        only = region;
        candidates++;
    }
    return candidates == 1 && only->listed ? only : NULL;
}

bool pc_kernel_code_find(const struct pc_kernel_code *code, uint64_t address, uint64_t time_ns,
                         struct pc_placed_code *found)
{
    const struct pc_code_region *region =
        pc_kernel_code_program(code, address, time_ns) ?: module_at(code, address, time_ns);
    if (!region)
        return false;
    const struct pc_symbol *symbol = pc_symbols_find(&region->symbols, address);
    *found = (struct pc_placed_code){
        symbol ? symbol->start : region->start, symbol ? symbol->size : region->size,
        region->since_ns, symbol ? region->symbols.names.data + symbol->name : region->name,
        region->program ? PC_BPF_OWNER : region->name};
    return true;
}

void pc_kernel_code_free(struct pc_kernel_code *code)
{
    for (size_t i = 0; i < code->regions.count; i++)
        pc_symbols_free(&code->regions.items[i].symbols);
    free(code->regions.items);
}
