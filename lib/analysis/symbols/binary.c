#include "lib/analysis/symbols/binary.h"

#include "lib/analysis/dwarf/lookup.h"
#include "lib/analysis/symbols/demangle.h"
#include "lib/analysis/symbols/elf_table.h"
#include "lib/analysis/symbols/go.h"
#include "lib/analysis/symbols/jit.h"
#include "lib/analysis/symbols/locate.h"
#include "lib/analysis/symbols/mini_debug.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/analysis/symbols/storing.h"
#include "lib/analysis/symbols/unwind.h"
#include "lib/base/escape.h"
#include "lib/base/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *printable(struct pc_binaries *binaries, const char *text)
{
    binaries->scratch.length = 0;
    pc_escape_terminal(&binaries->scratch, text);
    return pc_buffer_string(&binaries->scratch);
}

static void free_binary(struct pc_binary *binary)
{
    pc_symbols_free(&binary->symbols);
    free(binary->segments.items);
    free(binary->symbol_frames);
    pc_map_free(&binary->frames);
    free(binary->known.items);
    pc_dwarf_close(binary->dwarf);
    pc_map_free(&binary->sites);
    pc_map_free(&binary->line_frames);
    pc_map_free(&binary->inlined_frames);
    pc_map_free(&binary->inlined_by_symbol);
    pc_unwind_tables_free(binary->unwind);
    pc_jit_free(binary->jit);
    pc_stored_free(binary->stored);
    pc_close(&binary->kept_fd);
    pc_arena_free(&binary->arena);
    pc_arena_free(&binary->frame_arena);
    free(binary);
}

/* `key` is in the scratch buffer, so it is copied before that is used for the name. */
static struct pc_binary *add_binary(struct pc_binaries *binaries, const char *key, size_t length)
{
    struct pc_binary *binary = calloc(1, sizeof(*binary));
    if (!binary)
        return NULL;
    binary->kept_fd = -1;
    binary->serial = ++binaries->serials;
    const char *kept = pc_arena_copy(&binary->arena, key, length);
    if (kept) {
        binary->identity = (const void *)kept;
        binary->path = kept + sizeof(*binary->identity);
        const char *name = printable(binaries, basename(binary->path));
        binary->name = name ? pc_arena_strdup(&binary->arena, name) : NULL;
    }
    if (!binary->name || PC_RESERVE(&binaries->list, binaries->list.count + 1) < 0 ||
        pc_map_put(&binaries->by_identity, kept, length, binary) < 0) {
        free_binary(binary);
        return NULL;
    }
    return binaries->list.items[binaries->list.count++] = binary;
}

struct pc_binary *pc_binary_get(struct pc_binaries *binaries, const struct pc_identity *identity,
                                const char *path)
{
    struct pc_buffer *key = &binaries->scratch;
    key->length = 0;
    pc_buffer_append(key, identity, sizeof(*identity));
    pc_buffer_append(key, path, strlen(path) + 1);
    const char *bytes = pc_buffer_string(key);
    if (!pc_allocated(binaries, bytes))
        return NULL;
    struct pc_binary *binary = pc_map_get(&binaries->by_identity, bytes, key->length)
                                   ?: add_binary(binaries, bytes, key->length);
    if (pc_allocated(binaries, binary))
        binary->used = binaries->epoch;
    return binary;
}

void pc_binary_retire(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (!binary->retired)
        pc_map_remove(&binaries->by_identity, binary->identity,
                      sizeof(*binary->identity) + strlen(binary->path) + 1);
    binary->retired = true;
}

void pc_binary_notice(struct pc_binaries *binaries, struct pc_binary *binary, const char *format,
                      ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    binary->notice = binary->notice ?: pc_arena_strdup(&binary->arena, text);
    pc_allocated(binaries, binary->notice);
}

static void read_segments(struct pc_binaries *binaries, struct pc_binary *binary, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            pc_allocated(binaries, PC_PUSH(&binary->segments,
                                           (struct pc_segment){header.p_offset, header.p_filesz,
                                                               header.p_vaddr}) == 0);
}

static void read_symbols(struct pc_binaries *binaries, struct pc_binary *binary,
                         struct pc_elf *file)
{
    struct pc_elf debug = {0};
    binary->symbols.most_bytes = file->most_bytes = binaries->sources.most_symbol_bytes;
    bool whole = pc_elf_add_symbols(file, SHT_SYMTAB, &binary->symbols);
    if (!whole && pc_locate_debug_file(binaries, binary, file, &debug)) {
        debug.most_bytes = file->most_bytes;
        whole = pc_elf_add_symbols(&debug, SHT_SYMTAB, &binary->symbols);
    }
    pc_elf_close(&debug);
    if (!whole) {
        pc_elf_add_mini_debug_info(file, &binary->symbols);
        pc_elf_add_go_functions(file, &binary->symbols);
    }
    pc_elf_add_symbols(file, SHT_DYNSYM, &binary->symbols);
    pc_symbols_sort(&binary->symbols);
    pc_elf_add_plt(file, &binary->symbols);
    if (!whole)
        pc_elf_add_unnamed(file, &binary->symbols);
    pc_allocated(binaries,
                 !file->out_of_memory && !debug.out_of_memory && !binary->symbols.out_of_memory);
    binary->too_large = file->too_large || binary->symbols.too_large;
    if (!binary->too_large)
        return;
    pc_symbols_free(&binary->symbols);
    pc_binary_notice(binaries, binary, PC_SYMBOLS_TOO_LARGE);
}

static void drop_symbols(struct pc_binary *binary)
{
    pc_symbols_free(&binary->symbols);
    free(binary->symbol_frames);
    binary->symbol_frames = NULL;
    binary->has_symbols = false;
}

/* Each container has its own inode for a program. With no build id to go by, copies are known by
 * having the same path, size and symbols. */
static void join_copies(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t size)
{
    const struct pc_symbols *symbols = &binary->symbols;
    if (!symbols->list.count)
        return;
    binary->fingerprint = pc_hash_with(
        pc_hash(symbols->list.items, symbols->list.count * sizeof(struct pc_symbol)) + size,
        pc_hash(symbols->names.data, symbols->names.length));
    for (size_t i = 0; i < binaries->list.count && !binary->same; i++) {
        struct pc_binary *other = binaries->list.items[i];
        if (other != binary && other->fingerprint == binary->fingerprint && other->has_symbols &&
            !other->retired && strcmp(other->path, binary->path) == 0)
            binary->same = other;
    }
    if (binary->same) {
        binary->same->used = binaries->epoch;
        drop_symbols(binary);
    }
}

static void load_file(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_elf file;
    if (!pc_locate_binary(binaries, binary, &file))
        return;
    if (binary->notice) {
        binary->notice = NULL;
        pc_unwind_tables_free(binary->unwind);
        binary->unwind = NULL;
    }
    bool may_join = !binary->identity->build_id.size && !binary->stored && !binary->segments.count;
    if (may_join)
        binary->version = pc_file_version(&file.status);
    if (may_join && file.build_id.size) {
        struct pc_identity known = {.kind = binary->identity->kind, .build_id = file.build_id};
        binary->same = pc_binary_get(binaries, &known, binary->path);
        if (binary->same) {
            memcpy(binary->same->holders, binary->holders, sizeof(binary->holders));
            binary = binary->same;
        }
    }
    if (!binary->segments.count)
        read_segments(binaries, binary, file.elf);
    if (!binary->has_symbols) {
        if (binaries->sources.most_symbol_bytes)
            pc_binaries_trim(binaries, binaries->sources.most_symbol_bytes, UINT64_MAX);
        binary->loaded = binary->has_symbols = true;
        binary->consulted = binaries->epoch;
        read_symbols(binaries, binary, &file);
    }
    if (may_join && !file.build_id.size)
        join_copies(binaries, binary, (uint64_t)file.status.st_size);
    pc_elf_close(&file);
}

/* In a live run a JIT's files grow, and a file that was out of reach may be reached through a new
 * process. */
static void load(struct pc_binaries *binaries, struct pc_binary *binary)
{
    enum pc_binary_kind kind = binary->identity->kind;
    bool may_change = kind == PC_BINARY_JIT || (binary->notice && !binary->too_large);
    if (binary->loaded && !(may_change && binary->tried != binaries->epoch))
        return;
    if (kind == PC_BINARY_FILE || kind == PC_BINARY_VDSO) {
        load_file(binaries, binary);
    } else if (kind == PC_BINARY_JIT && pc_jit_load(binaries, binary)) {
        free(binary->symbol_frames);
        binary->symbol_frames = NULL;
    }
    binary->loaded = true;
    binary->tried = binaries->epoch;
}

static bool is_laid_out(const struct pc_binary *binary)
{
    return (binary->stored || binary->known.count) &&
           (binary->segments.count || binary->same || binary->identity->kind == PC_BINARY_JIT);
}

static struct pc_binary *load_both(struct pc_binaries *binaries, struct pc_binary *binary,
                                   bool whole)
{
    if (whole || !is_laid_out(binary))
        load(binaries, binary);
    if (binary->same)
        binary->same->holders[1] = binary->holders[1];
    if (binary->same && (whole || !is_laid_out(binary->same)))
        load(binaries, binary->same);
    return binary->same ?: binary;
}

/* A binary with stored names or known functions is read only for an address that they lack. */
struct pc_binary *pc_binary_load(struct pc_binaries *binaries, struct pc_binary *binary)
{
    return load_both(binaries, binary, false);
}

struct pc_binary *pc_binary_load_whole(struct pc_binaries *binaries, struct pc_binary *binary)
{
    return load_both(binaries, binary, true);
}

uint64_t pc_binary_address(const struct pc_binary *binary, uint64_t offset)
{
    for (size_t i = 0; i < binary->segments.count; i++) {
        const struct pc_segment *segment = &binary->segments.items[i];
        if (offset - segment->offset < segment->size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

/* Id 0 is never given out, so that it can mean "no frame". */
bool pc_frame_give_id(struct pc_binaries *binaries, struct pc_frame *frame)
{
    if (binaries->free_ids.count) {
        frame->id = binaries->free_ids.items[--binaries->free_ids.count];
        binaries->frames.items[frame->id] = frame;
        return true;
    }
    if (!binaries->frames.count && PC_PUSH(&binaries->frames, NULL) < 0)
        return false;
    frame->id = (uint32_t)binaries->frames.count;
    return PC_PUSH(&binaries->frames, frame) == 0;
}

static uint32_t find_frame(struct pc_binaries *binaries, struct pc_binary *binary, const char *name,
                           bool named, bool inlined)
{
    struct pc_map *known = inlined ? &binary->inlined_frames : &binary->frames;
    name = printable(binaries, name);
    if (!pc_allocated(binaries, name))
        return 0;
    struct pc_frame *frame = pc_map_get_text(known, name);
    if (frame)
        return frame->id;
    frame = PC_NEW(&binary->frame_arena, struct pc_frame, 1);
    if (frame)
        *frame = (struct pc_frame){pc_arena_strdup(&binary->frame_arena, name),
                                   binary,
                                   0,
                                   strlen(name),
                                   named,
                                   inlined,
                                   frame,
                                   NULL,
                                   NULL};
    if (frame && frame->name && pc_frame_give_id(binaries, frame) &&
        pc_map_put_text(known, frame->name, frame) == 0)
        return frame->id;
    binaries->out_of_memory = true;
    return 0;
}

uint32_t pc_binary_frame(struct pc_binaries *binaries, struct pc_binary *binary, const char *name,
                         bool named)
{
    return find_frame(binaries, binary, name, named, false);
}

uint32_t pc_bare_frame(struct pc_binaries *binaries, const char *name)
{
    struct pc_binary *binary =
        pc_binary_get(binaries, &(struct pc_identity){.kind = PC_BINARY_BARE}, name);
    return binary ? pc_binary_frame(binaries, binary, name, false) : 0;
}

uint32_t pc_binary_inlined_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                                 const char *name)
{
    return find_frame(binaries, binary, name, true, true);
}

uint32_t pc_binary_address_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                                 uint64_t address)
{
    /* Generated code keeps moving, so its addresses mean nothing and would pile up. */
    if (binary->identity->kind == PC_BINARY_JIT)
        return pc_binary_frame(binaries, binary, "[jit]", false);
    char name[320];
    snprintf(name, sizeof(name), "%.255s+0x%" PRIx64, basename(binary->path), address);
    return pc_binary_frame(binaries, binary, name, false);
}

static struct pc_place place_by_symbols(struct pc_binaries *binaries, struct pc_binary *binary,
                                        uint64_t address)
{
    struct pc_placed_code code;
    if (pc_jit_find_dumped(binary, address, binaries->time_ns, &code)) {
        char *name = pc_demangle(code.name);
        uint32_t frame =
            pc_allocated(binaries, name) ? pc_binary_frame(binaries, binary, name, true) : 0;
        free(name);
        return (struct pc_place){frame, (uint32_t)(address - code.start)};
    }
    const struct pc_symbol *symbol = pc_symbols_find(&binary->symbols, address);
    if (!symbol)
        return (struct pc_place){pc_binary_address_frame(binaries, binary, address), 0};
    if (!binary->symbol_frames)
        binary->symbol_frames = calloc(binary->symbols.list.count, sizeof(uint32_t));
    if (!pc_allocated(binaries, binary->symbol_frames))
        return (struct pc_place){0};
    uint32_t *frame = &binary->symbol_frames[symbol - binary->symbols.list.items];
    if (!*frame) {
        char *name = pc_symbol_readable_name(&binary->symbols, symbol);
        if (pc_allocated(binaries, name))
            *frame = *name ? pc_binary_frame(binaries, binary, name, true)
                           : pc_binary_address_frame(binaries, binary, symbol->start);
        free(name);
    }
    return (struct pc_place){*frame, (uint32_t)(address - symbol->start)};
}

/* This machine may have names that the recorded one lacked, as from a debug package. */
static struct pc_place place_by_recording(struct pc_binaries *binaries, struct pc_binary *binary,
                                          uint64_t address)
{
    struct pc_stored_symbol *stored = pc_stored_find(binary, address);
    if (stored && *stored->name)
        return pc_stored_place(binaries, binary, stored, address);
    const char *notice = binary->notice;
    load(binaries, binary);
    if (!stored || pc_symbols_find(&binary->symbols, address))
        return place_by_symbols(binaries, binary, address);
    binary->notice = notice; /* the file had no name for this, so it is not missed */
    return pc_stored_place(binaries, binary, stored, address);
}

static int holds_address(const void *address, const void *function)
{
    const struct pc_known_function *known = function;
    uint64_t wanted = *(const uint64_t *)address;
    return wanted < known->start ? -1 : wanted - known->start >= known->size;
}

static struct pc_place place_by_known(struct pc_binaries *binaries, struct pc_binary *binary,
                                      uint64_t address)
{
    const struct pc_known_function *known =
        bsearch(&address, binary->known.items, binary->known.count, sizeof(*known), holds_address);
    if (known)
        return (struct pc_place){known->frame, (uint32_t)(address - known->start)};
    load(binaries, binary);
    return place_by_symbols(binaries, binary, address);
}

struct pc_place pc_binary_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                uint64_t address)
{
    binary->consulted = binaries->epoch;
    if (binary->identity->kind == PC_BINARY_JIT)
        binaries->fleeting = binaries->sources.live || binaries->sources.holds_names ||
                             (binary->jit && binary->jit->dump_path);
    if (binaries->storing)
        return pc_storing_place(binaries, binary, address);
    if (binary->known.count && !binary->has_symbols)
        return place_by_known(binaries, binary, address);
    return binary->stored && !pc_binary_in_kernel(binary)
               ? place_by_recording(binaries, binary, address)
               : place_by_symbols(binaries, binary, address);
}

static size_t size_of_symbols(const struct pc_binary *binary)
{
    return binary->symbols.names.length + binary->symbols.list.count * sizeof(struct pc_symbol) +
           pc_unwind_tables_size(binary->unwind);
}

static int by_start(const void *left, const void *right)
{
    const struct pc_known_function *a = left, *b = right;
    return PC_COMPARE(a->start, b->start);
}

/* Programs spend their time in few of their functions. Keeping those spares most readings, and
 * keeps their names if the file goes. One with another inside it is left out. */
static void keep_known_functions(struct pc_binaries *binaries, struct pc_binary *binary)
{
    const struct pc_symbol *symbols = binary->symbols.list.items;
    size_t count = binary->symbol_frames ? binary->symbols.list.count : 0;
    size_t before = binary->known.count;
    for (size_t i = 0; i < count; i++) {
        struct pc_known_function function = {symbols[i].start, symbols[i].size,
                                             binary->symbol_frames[i]};
        if (!function.frame ||
            (i + 1 < count && symbols[i + 1].start - function.start < function.size) ||
            (before && bsearch(&function, binary->known.items, before, sizeof(function), by_start)))
            continue;
        pc_allocated(binaries, PC_PUSH(&binary->known, function) == 0);
    }
    PC_SORT(&binary->known, by_start);
}

void pc_binaries_trim(struct pc_binaries *binaries, size_t bytes, uint64_t epoch)
{
    for (;;) {
        struct pc_binary *oldest = NULL;
        size_t total = 0;
        for (size_t i = 0; i < binaries->list.count; i++) {
            struct pc_binary *binary = binaries->list.items[i];
            size_t size = binary->has_symbols || binary->unwind ? size_of_symbols(binary) : 0;
            total += size;
            if (size && (!oldest || binary->consulted < oldest->consulted))
                oldest = binary;
        }
        if (total <= bytes || !oldest || oldest->consulted >= epoch)
            return;
        keep_known_functions(binaries, oldest);
        drop_symbols(oldest);
        if (binaries->storing) {
            pc_dwarf_close(oldest->dwarf);
            oldest->dwarf = NULL;
            oldest->looked_for_dwarf = false;
        }
        pc_unwind_tables_free(oldest->unwind);
        oldest->unwind = NULL;
        oldest->loaded = oldest->too_large;
    }
}

static bool is_stale(const struct pc_binary *binary, uint64_t epoch)
{
    return binary->used < epoch && (binary->passing || !pc_binary_in_kernel(binary)) &&
           binary->identity->kind != PC_BINARY_BARE;
}

static void release_id(struct pc_binaries *binaries, uint32_t id)
{
    binaries->frames.items[id] = NULL;
    pc_allocated(binaries, PC_PUSH(&binaries->free_ids, id) == 0);
}

void pc_binaries_forget_frames(struct pc_binaries *binaries)
{
    for (uint32_t id = 1; id < binaries->frames.count; id++) {
        const struct pc_frame *frame = binaries->frames.items[id];
        if (frame && frame->binary->identity->kind != PC_BINARY_BARE)
            release_id(binaries, id);
    }
    for (size_t i = 0; i < binaries->list.count; i++) {
        struct pc_binary *binary = binaries->list.items[i];
        if (binary->identity->kind == PC_BINARY_BARE)
            continue;
        free(binary->symbol_frames);
        binary->symbol_frames = NULL;
        binary->known.count = 0;
        pc_map_free(&binary->frames);
        pc_arena_free(&binary->frame_arena);
    }
}

void pc_binaries_forget(struct pc_binaries *binaries, uint64_t epoch)
{
    for (size_t i = 0; i < binaries->list.count; i++) {
        const struct pc_binary *binary = binaries->list.items[i];
        if (binary->same && binary->same->used < binary->used)
            binary->same->used = binary->used;
    }
    for (uint32_t id = 1; id < binaries->frames.count; id++)
        if (binaries->frames.items[id] && is_stale(binaries->frames.items[id]->binary, epoch))
            release_id(binaries, id);
    size_t kept = 0;
    for (size_t i = 0; i < binaries->list.count; i++) {
        struct pc_binary *binary = binaries->list.items[i];
        if (is_stale(binary, epoch)) {
            pc_binary_retire(binaries, binary);
            free_binary(binary);
        } else {
            binaries->list.items[kept++] = binary;
        }
    }
    binaries->list.count = kept;
}

static void forget_code(struct pc_binary *binary)
{
    drop_symbols(binary);
    binary->segments.count = 0;
    binary->version = binary->fingerprint = 0;
    pc_jit_free(binary->jit);
    binary->jit = NULL;
    pc_stored_free(binary->stored);
    binary->stored = NULL;
    pc_unwind_tables_free(binary->unwind);
    binary->unwind = NULL;
    pc_dwarf_close(binary->dwarf);
    binary->dwarf = NULL;
    pc_map_free(&binary->sites);
    binary->same = NULL;
    binary->loaded = binary->replaced = binary->looked_for_dwarf = false;
}

void pc_binaries_restart(struct pc_binaries *binaries)
{
    binaries->sources.release = NULL;
    binaries->sources.holds_names = false;
    memset(binaries->neighbours, 0, sizeof(binaries->neighbours));
    for (size_t i = 0; i < binaries->list.count; i++) {
        struct pc_binary *binary = binaries->list.items[i];
        if (!binary->identity->build_id.size || binary->stored || binary->notice)
            forget_code(binary);
        memset(binary->holders, 0, sizeof(binary->holders));
        binary->earlier_notice = binary->notice ?: binary->earlier_notice;
        binary->notice = NULL;
    }
}

void pc_binaries_free(struct pc_binaries *binaries)
{
    for (size_t i = 0; i < binaries->list.count; i++)
        free_binary(binaries->list.items[i]);
    free(binaries->list.items);
    free(binaries->frames.items);
    free(binaries->free_ids.items);
    pc_map_free(&binaries->by_identity);
    pc_buffer_free(&binaries->scratch);
    pc_map_free(&binaries->files_by_path);
    pc_map_free(&binaries->files_by_ending);
    pc_map_free(&binaries->lines);
    pc_arena_free(&binaries->source_arena);
}
