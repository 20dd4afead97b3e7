#include "lib/analysis/symbols/storing.h"

#include "lib/analysis/symbols/demangle.h"
#include "lib/analysis/symbols/jit.h"
#include "lib/analysis/symbols/source.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/analysis/symbols/stored_lines.h"
#include "lib/recording/record_build.h"
#include "lib/recording/tasks.h"

enum {
    LONGEST_NAME = 16 << 10,
    FULL_DRAFT = 24 << 10, /* so that one more entry and a path still fit a record */
    MOST_UNSETTLED = 1 << 18,
    SLICE_BITS = 28 /* a quarter of a second, for each of which an address is unsettled once */
};

/* The entries that will make one note. */
struct pc_draft {
    struct pc_binary *binary;
    uint64_t time_ns;
    struct pc_buffer entries;
};

bool pc_storing_is_new(struct pc_binaries *binaries, const struct pc_binary *binary, unsigned type,
                       uint64_t key)
{
    return pc_seen_first(&binaries->storing->seen,
                         pc_hash_with(pc_hash_with(0, binary->serial << 16 | type), key));
}

static void write_note(struct pc_binaries *binaries, struct pc_draft *draft)
{
    struct pc_buffer *notes = &binaries->storing->notes;
    struct pc_names_subject subject = pc_subject_of(draft->binary, draft->time_ns);
    size_t start = pc_names_begin(notes, &subject, draft->binary->path);
    pc_buffer_append(notes, draft->entries.data, draft->entries.length);
    pc_names_end(notes, start);
    pc_allocated(binaries, !notes->failed && !draft->entries.failed);
    draft->entries.length = 0;
}

static struct pc_draft *draft_for(struct pc_storing *storing, struct pc_binary *binary)
{
    struct pc_draft *draft = pc_map_get(&storing->drafts_by_binary, &binary, sizeof(void *));
    if (draft)
        return draft;
    if (!(draft = calloc(1, sizeof(*draft))) || PC_PUSH(&storing->drafts, draft) < 0) {
        free(draft);
        return NULL;
    }
    draft->binary = binary;
    return pc_map_put(&storing->drafts_by_binary, &draft->binary, sizeof(void *), draft) < 0
               ? NULL
               : draft;
}

void pc_storing_put(struct pc_binaries *binaries, struct pc_binary *binary, unsigned type,
                    const void *data, size_t size)
{
    struct pc_draft *draft = draft_for(binaries->storing, binary);
    if (!pc_allocated(binaries, draft) || size > PC_LONGEST_NAMES_ENTRY)
        return;
    /* Placed code must not hold from earlier than it was seen, so it has a note of its own. */
    bool alone = type == PC_NAMES_PLACED_SYMBOL;
    if (draft->entries.length && (alone || draft->entries.length > FULL_DRAFT))
        write_note(binaries, draft);
    if (!draft->entries.length || binaries->time_ns < draft->time_ns)
        draft->time_ns = binaries->time_ns;
    pc_names_put(&draft->entries, &(struct pc_names_entry){(uint16_t)type, (uint16_t)size, data});
    if (alone)
        write_note(binaries, draft);
}

static void put_name(struct pc_binaries *binaries, struct pc_binary *binary, unsigned type,
                     const struct pc_placed_code *code)
{
    struct pc_buffer entry = {0};
    struct pc_symbol_entry head = {code->start,
                                   code->size < UINT32_MAX ? (uint32_t)code->size : UINT32_MAX,
                                   (uint32_t)code->version};
    pc_buffer_append(&entry, &head, sizeof(head));
    pc_buffer_append(&entry, code->name, strnlen(code->name, LONGEST_NAME));
    pc_buffer_char(&entry, '\0');
    if (code->owner)
        pc_put_text(&entry, code->owner);
    if (pc_allocated(binaries, !entry.failed))
        pc_storing_put(binaries, binary, type, entry.data, entry.length);
    pc_buffer_free(&entry);
}

void pc_storing_put_version(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (pc_storing_is_new(binaries, binary, PC_NAMES_VERSION, binary->version))
        pc_storing_put(binaries, binary, PC_NAMES_VERSION, "", 0);
}

void pc_storing_introduce(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (binary->same) {
        struct pc_names_subject same = pc_subject_of(binary->same, 0);
        if (pc_storing_is_new(binaries, binary, PC_NAMES_SAME_AS, 0))
            pc_storing_put(binaries, binary, PC_NAMES_SAME_AS, &same, sizeof(same));
        binary = binary->same;
    }
    if (binary->segments.count && pc_storing_is_new(binaries, binary, PC_NAMES_SEGMENT, 0))
        for (size_t i = 0; i < binary->segments.count; i++)
            pc_storing_put(binaries, binary, PC_NAMES_SEGMENT, &binary->segments.items[i],
                           sizeof(struct pc_segment));
}

void pc_storing_put_symbol(struct pc_binaries *binaries, struct pc_binary *binary,
                           const struct pc_symbol *symbol)
{
    if (!pc_storing_is_new(binaries, binary, PC_NAMES_SYMBOL, symbol->start))
        return;
    char *name = pc_symbol_readable_name(&binary->symbols, symbol);
    if (pc_allocated(binaries, name))
        put_name(binaries, binary, PC_NAMES_SYMBOL,
                 &(struct pc_placed_code){symbol->start, symbol->size, 0, name, NULL});
    free(name);
}

/* A retry stores for earlier samples what later ones may have stored already, so it has a `salt`.
 */
static void put_code(struct pc_binaries *binaries, struct pc_binary *binary,
                     const struct pc_placed_code *code, uint64_t salt)
{
    uint64_t key = pc_hash_with(pc_hash_with(pc_hash_with(salt, code->start), code->version),
                                pc_hash(code->name, strlen(code->name)));
    if (!pc_storing_is_new(binaries, binary, PC_NAMES_PLACED_SYMBOL, key))
        return;
    struct pc_placed_code readable = *code;
    char *name = pc_demangle(code->name);
    readable.name = name;
    if (pc_allocated(binaries, name))
        put_name(binaries, binary, PC_NAMES_PLACED_SYMBOL, &readable);
    free(name);
}

void pc_storing_put_code(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_placed_code *code)
{
    put_code(binaries, binary, code, 0);
}

static uint64_t end_of_slice(uint64_t time_ns)
{
    return time_ns | ((UINT64_C(1) << SLICE_BITS) - 1);
}

/* One lookup stands for all samples at the address in its slice of time, so it stores each function
 * that came there meanwhile, as of its coming. */
static void put_dumped(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address,
                       uint64_t salt)
{
    uint64_t sampled_ns = binaries->time_ns, time_ns = end_of_slice(sampled_ns);
    struct pc_placed_code code;
    while (pc_jit_find_dumped(binary, address, time_ns, &code)) {
        bool came_meanwhile =
            !binary->jit->dump.untimed && code.version > sampled_ns && code.version <= time_ns;
        binaries->time_ns = came_meanwhile ? code.version : sampled_ns;
        put_code(binaries, binary, &code, came_meanwhile ? ~salt : salt);
        if (!came_meanwhile)
            break;
        time_ns = code.version - 1;
    }
    binaries->time_ns = sampled_ns;
}

/* Returns whether that is the last word: a runtime may still have newer code in its buffer. */
static bool put_generated(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address,
                          uint64_t salt)
{
    struct pc_placed_code code;
    if (pc_jit_find_dumped(binary, address, binaries->time_ns, &code)) {
        put_dumped(binaries, binary, address, salt);
        return binary->jit->dump.latest_ns >= end_of_slice(binaries->time_ns);
    }
    const struct pc_symbol *symbol = pc_symbols_find(&binary->symbols, address);
    if (symbol)
        put_code(binaries, binary,
                 &(struct pc_placed_code){symbol->start, symbol->size, symbol->name,
                                          binary->symbols.names.data + symbol->name, NULL},
                 salt);
    return symbol;
}

static void store_generated(struct pc_binaries *binaries, struct pc_binary *binary,
                            uint64_t address)
{
    struct pc_storing *storing = binaries->storing;
    if (!put_generated(binaries, binary, address, 0) && binary->jit &&
        storing->unsettled.count < MOST_UNSETTLED &&
        pc_storing_is_new(binaries, binary, 0,
                          pc_hash_with(binaries->time_ns >> SLICE_BITS << 48, address)))
        pc_allocated(binaries, PC_PUSH(&storing->unsettled,
                                       (struct pc_unsettled){binary, address, binaries->time_ns,
                                                             binary->jit->changes}) == 0);
}

struct pc_place pc_storing_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                 uint64_t address)
{
    if (binary->identity->kind == PC_BINARY_JIT) {
        store_generated(binaries, binary, address);
    } else if (binary->has_symbols) {
        const struct pc_symbol *symbol = pc_symbols_find(&binary->symbols, address);
        if (symbol)
            pc_storing_put_symbol(binaries, binary, symbol);
        else if (pc_storing_is_new(binaries, binary, PC_NAMES_SYMBOL, address))
            put_name(binaries, binary, PC_NAMES_SYMBOL,
                     &(struct pc_placed_code){address, 1, 0, "", NULL});
        if (binaries->storing->with_lines && binary->identity->kind == PC_BINARY_FILE)
            pc_storing_put_lines(binaries, binary, address);
    }
    return (struct pc_place){pc_binary_frame(binaries, binary, "", false), 0};
}

uint64_t pc_storing_retry(struct pc_binaries *binaries, uint64_t patience_ns)
{
    struct pc_storing *storing = binaries->storing;
    size_t kept = 0;
    storing->retries++;
    for (size_t i = 0; i < storing->unsettled.count; i++) {
        struct pc_unsettled code = storing->unsettled.items[i];
        /* Asked before the files are read, which a runtime may write as it exits. */
        if (code.binary->tried != binaries->epoch)
            code.binary->jit->ended = pc_task_is_gone(code.binary->identity->jit_pid);
        pc_binary_load(binaries, code.binary);
        code.binary->used = binaries->epoch;
        binaries->time_ns = code.time_ns;
        bool settled = code.changes != code.binary->jit->changes &&
                       put_generated(binaries, code.binary, code.address, storing->retries << 40);
        code.changes = code.binary->jit->changes;
        if (!settled && !code.binary->jit->ended && code.time_ns >= patience_ns)
            storing->unsettled.items[kept++] = code;
    }
    storing->unsettled.count = kept;
    return kept ? storing->unsettled.items[0].time_ns : UINT64_MAX;
}

static void free_drafts(struct pc_storing *storing)
{
    for (size_t i = 0; i < storing->drafts.count; i++) {
        pc_buffer_free(&storing->drafts.items[i]->entries);
        free(storing->drafts.items[i]);
    }
    storing->drafts.count = 0;
    pc_map_free(&storing->drafts_by_binary);
}

void pc_storing_flush(struct pc_binaries *binaries)
{
    struct pc_storing *storing = binaries->storing;
    for (size_t i = 0; i < storing->drafts.count; i++)
        if (storing->drafts.items[i]->entries.length)
            write_note(binaries, storing->drafts.items[i]);
    free_drafts(storing);
    pc_binaries_return_dwarf(binaries);
}

void pc_storing_free(struct pc_storing *storing)
{
    free_drafts(storing);
    free(storing->drafts.items);
    free(storing->unsettled.items);
    pc_seen_clear(&storing->seen);
    pc_buffer_free(&storing->notes);
}
