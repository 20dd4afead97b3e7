#include "lib/analysis/dwarf/lookup.h"

#include "lib/analysis/dwarf/lines.h"
#include "lib/analysis/dwarf/split.h"
#include "lib/analysis/dwarf/values.h"
#include "lib/base/file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_CHAIN_OF_ORIGINS = 16 };

struct inlined_call {
    uint64_t entry;
    size_t depth;  /* of its entry */
    size_t caller; /* the call that it was inlined into, from 1; 0 for the function itself */
    uint64_t file; /* of the call */
    uint32_t line;
    const char *name; /* once it has been asked for */
};

struct function {
    struct function_key {
        const struct pc_unit *unit;
        uint64_t entry;
    } key;
    PC_VECTOR(struct inlined_call) calls; /* callers come first */
    struct pc_code_ranges ranges;         /* the value is a call's number, from 1 */
    struct function *previous;
};

struct pc_dwarf {
    struct pc_dwarf_context context;
    struct pc_dwarf_file *file;
    struct pc_split_files split;
    /* The value is a unit's offset: from .debug_aranges, and for the units that it leaves out. */
    struct pc_code_ranges listed_units, other_units;
    bool scanned_units;
    bool suspended;
    off_t file_size;
    struct pc_map functions;
    struct function *last_function;
    struct pc_source_level levels[PC_DEEPEST_INLINING];
};

static void read_listed_units(struct pc_dwarf *dwarf)
{
    struct pc_dwarf_file *file = dwarf->file;
    for (uint64_t start = 0; start < file->sections[PC_DEBUG_ARANGES].size;) {
        struct pc_debug_cursor cursor = pc_debug_at(file, PC_DEBUG_ARANGES, start);
        uint8_t offset_size = pc_debug_enter(&cursor);
        pc_debug_skip(&cursor, 2); /* the version */
        uint64_t unit = pc_debug_number(&cursor, offset_size);
        unsigned size = pc_debug_byte(&cursor);
        if (pc_debug_byte(&cursor) || (size != 4 && size != 8))
            pc_debug_fail(&cursor);
        else
            pc_debug_skip(&cursor, (start - cursor.at) % (2 * (uint64_t)size));
        while (pc_debug_more(&cursor)) {
            uint64_t address = pc_debug_number(&cursor, size);
            pc_code_ranges_add(&dwarf->listed_units, file, address,
                               address + pc_debug_number(&cursor, size), unit);
        }
        start = cursor.end;
    }
    pc_code_ranges_sort(&dwarf->listed_units);
}

static void scan_other_units(struct pc_dwarf *dwarf)
{
    struct pc_map listed = {0};
    struct pc_code_range *ranges = dwarf->listed_units.items;
    dwarf->scanned_units = true;
    for (size_t i = 0; i < dwarf->listed_units.count; i++)
        pc_dwarf_allocated(&dwarf->context,
                           pc_map_put(&listed, &ranges[i].value, sizeof(uint64_t), ranges) == 0);
    struct pc_unit *unit;
    for (size_t i = 0; (unit = pc_unit_numbered(dwarf->file, i)); i++) {
        if (pc_map_get(&listed, &unit->offset, sizeof(uint64_t)))
            continue;
        struct pc_entry_walk root;
        pc_unit_prepare(unit);
        pc_entry_walk_start(&root, unit, unit->root);
        pc_entry_add_ranges(unit, &root.entry, unit->offset, &dwarf->other_units);
    }
    pc_code_ranges_sort(&dwarf->other_units);
    pc_map_free(&listed);
}

/* Units that each had a copy of an inline function all claim the one that the linker kept, which is
 * the first. */
static struct pc_unit *unit_of(struct pc_dwarf *dwarf, uint64_t address)
{
    const struct pc_code_range *range =
        pc_code_ranges_find(&dwarf->listed_units, address, PC_LEAST_VALUE);
    if (!range && !dwarf->scanned_units)
        scan_other_units(dwarf);
    range = range ?: pc_code_ranges_find(&dwarf->other_units, address, PC_LEAST_VALUE);
    return range ? pc_unit_at(dwarf->file, range->value) : NULL;
}

static void index_functions(struct pc_dwarf *dwarf, struct pc_unit *unit)
{
    unit->indexed = true;
    pc_unit_prepare(unit);
    if (unit->split_name)
        unit->split = pc_split_find_unit(&dwarf->split, unit);
    struct pc_entry_walk walk;
    struct pc_unit *whole = unit->split ?: unit;
    pc_entry_walk_start(&walk, whole, whole->root);
    while (pc_entry_walk_next(&walk, DW_TAG_subprogram))
        pc_entry_add_ranges(whole, &walk.entry, walk.entry.offset, &unit->functions);
    pc_code_ranges_sort(&unit->functions);
}

static uint64_t number_of(const struct pc_entry *entry, enum pc_attribute attribute,
                          uint64_t otherwise)
{
    return pc_entry_has(entry, attribute) ? entry->values[attribute].number : otherwise;
}

static void read_calls(struct pc_unit *unit, struct function *function)
{
    struct pc_entry_walk walk;
    pc_entry_walk_start(&walk, unit, function->key.entry);
    while (pc_entry_walk_next(&walk, DW_TAG_inlined_subroutine)) {
        struct inlined_call call = {.entry = walk.entry.offset,
                                    .depth = walk.depth,
                                    .caller = function->calls.count,
                                    .file = number_of(&walk.entry, PC_AT_CALL_FILE, UINT64_MAX),
                                    .line = (uint32_t)number_of(&walk.entry, PC_AT_CALL_LINE, 0)};
        while (call.caller && function->calls.items[call.caller - 1].depth >= walk.shallowest)
            call.caller = function->calls.items[call.caller - 1].caller;
        if (!pc_dwarf_allocated(unit->file->context, PC_PUSH(&function->calls, call) == 0))
            break;
        pc_entry_add_ranges(unit, &walk.entry, function->calls.count, &function->ranges);
    }
    pc_code_ranges_sort(&function->ranges);
}

static struct function *function_of(struct pc_dwarf *dwarf, struct pc_unit *unit, uint64_t address)
{
    const struct pc_code_range *range =
        pc_code_ranges_find(&unit->functions, address, PC_LEAST_VALUE);
    if (!range)
        return NULL;
    struct function_key key = {unit, range->value};
    struct function *function = pc_map_get(&dwarf->functions, &key, sizeof(key));
    if (function)
        return function;
    function = PC_NEW(&dwarf->context.arena, struct function, 1);
    if (!pc_dwarf_allocated(&dwarf->context, function))
        return NULL;
    function->key = key;
    function->previous = dwarf->last_function;
    dwarf->last_function = function;
    read_calls(unit->split ?: unit, function);
    pc_dwarf_allocated(&dwarf->context,
                       pc_map_put(&dwarf->functions, &function->key, sizeof(key), function) == 0);
    return function;
}

/* The name is with the function's abstract entry or its declaration. The linker's name is the
 * better one, since it has the class and namespace. */
static const char *name_of(struct pc_unit *unit, uint64_t offset)
{
    const char *name = NULL;
    for (int steps = 0; unit && steps < LONGEST_CHAIN_OF_ORIGINS; steps++) {
        pc_unit_prepare(unit);
        struct pc_debug_cursor cursor = pc_unit_entries(unit, offset);
        struct pc_entry entry;
        pc_entry_read(unit, &cursor, &entry);
        const char *linked = pc_entry_string(unit, &entry, PC_AT_LINKAGE_NAME);
        if (linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R'))
            return linked;
        name = name ?: pc_entry_string(unit, &entry, PC_AT_NAME) ?: linked;
        unit = pc_entry_has(&entry, PC_AT_ORIGIN)
                   ? pc_value_follow(unit, entry.values[PC_AT_ORIGIN], &offset)
                   : NULL;
    }
    return name && *name ? name : "[unknown]";
}

static int fill_levels(struct pc_dwarf *dwarf, struct pc_unit *unit, uint64_t address,
                       bool with_lines)
{
    struct pc_source_level *level = dwarf->levels;
    uint64_t file;
    *level = (struct pc_source_level){0};
    if (with_lines && pc_unit_find_line(unit, address, &file, &level->line))
        level->file = pc_unit_file(unit, file);
    struct function *function = function_of(dwarf, unit, address);
    const struct pc_code_range *innermost =
        function ? pc_code_ranges_find(&function->ranges, address, PC_GREATEST_VALUE) : NULL;
    for (size_t number = innermost ? innermost->value : 0; number;) {
        struct inlined_call *call = &function->calls.items[number - 1];
        if (level + 1 < dwarf->levels + PC_DEEPEST_INLINING) {
            call->name = call->name ?: name_of(unit->split ?: unit, call->entry);
            level++->function = call->name;
        }
        *level = with_lines
                     ? (struct pc_source_level){NULL, pc_unit_file(unit, call->file), call->line}
                     : (struct pc_source_level){0};
        number = call->caller;
    }
    return innermost || level->file ? (int)(level + 1 - dwarf->levels) : 0;
}

int pc_dwarf_lookup(struct pc_dwarf *dwarf, uint64_t address, bool with_lines,
                    const struct pc_source_level **levels)
{
    struct pc_unit *unit = dwarf->file ? unit_of(dwarf, address) : NULL;
    if (unit && !unit->indexed)
        index_functions(dwarf, unit);
    int count = unit ? fill_levels(dwarf, unit, address, with_lines) : 0;
    *levels = dwarf->levels;
    return dwarf->context.out_of_memory ? -ENOMEM : count;
}

void pc_dwarf_suspend(struct pc_dwarf *dwarf)
{
    if (dwarf->file && dwarf->file->fd >= 0) {
        pc_close(&dwarf->file->fd);
        dwarf->suspended = true;
    }
}

/* A copy that has been stripped since has the same build id, but not the same size. */
bool pc_dwarf_resume(struct pc_dwarf *dwarf, const struct pc_elf *elf)
{
    if (dwarf->suspended && elf && elf->status.st_size == dwarf->file_size) {
        dwarf->file->fd = fcntl(elf->fd, F_DUPFD_CLOEXEC, 0);
        dwarf->suspended = dwarf->file->fd < 0;
    }
    return !dwarf->suspended;
}

const char *pc_dwarf_shortcoming(const struct pc_dwarf *dwarf)
{
    return dwarf->context.problem;
}

/* The paths in a debug file count from where it really is, not from a link in .build-id. */
static const char *real_path(struct pc_arena *arena, int fd)
{
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof(path));
    return pc_arena_strndup(arena, path, length < 0 ? 0 : (size_t)length);
}

int pc_dwarf_open(struct pc_dwarf **opened, struct pc_elf *elf,
                  const struct pc_dwarf_places *places)
{
    struct pc_dwarf *dwarf = *opened = calloc(1, sizeof(*dwarf));
    if (!dwarf)
        return -ENOMEM;
    struct pc_dwarf_context *context = &dwarf->context;
    struct pc_split_files *split = &dwarf->split;
    dwarf->file = pc_dwarf_file_open(context, elf);
    dwarf->file_size = elf->status.st_size;
    if (dwarf->file) {
        *split =
            (struct pc_split_files){.context = context,
                                    .root = pc_arena_strdup(&context->arena, places->root),
                                    .program = pc_arena_strdup(&context->arena, places->program),
                                    .debug_file = real_path(&context->arena, elf->fd),
                                    .servers = places->servers};
        if (pc_dwarf_allocated(context, split->root && split->program && split->debug_file))
            pc_split_find_supplement(split, dwarf->file);
        read_listed_units(dwarf);
    }
    int result = context->out_of_memory ? -ENOMEM : 0;
    if (result < 0 ||
        !(context->problem || (dwarf->file && dwarf->file->sections[PC_DEBUG_INFO].size))) {
        pc_dwarf_close(dwarf);
        *opened = NULL;
    }
    return result;
}

static void close_file(struct pc_dwarf_file *file)
{
    for (size_t i = 0; i < file->all_units.count; i++)
        pc_line_table_free(file->all_units.items[i]->lines);
    pc_units_free(file);
    pc_dwarf_file_close(file);
}

void pc_dwarf_close(struct pc_dwarf *dwarf)
{
    if (!dwarf)
        return;
    for (struct function *function = dwarf->last_function; function;
         function = function->previous) {
        free(function->calls.items);
        free(function->ranges.items);
    }
    if (dwarf->file)
        close_file(dwarf->file);
    for (size_t i = 0; i < dwarf->split.files.count; i++)
        close_file(dwarf->split.files.items[i]);
    free(dwarf->split.files.items);
    free(dwarf->listed_units.items);
    free(dwarf->other_units.items);
    pc_map_free(&dwarf->functions);
    pc_arena_free(&dwarf->context.arena);
    free(dwarf);
}
