#include "lib/analysis/symbols/stored.h"

#include "lib/analysis/symbols/stored_lines.h"
#include "lib/analysis/symbols/stored_rules.h"

enum { MOST_SEGMENTS = 256, MOST_PLACED = 1 << 18 };

struct pc_names_subject pc_subject_of(const struct pc_binary *binary, uint64_t time_ns)
{
    const struct pc_identity *identity = binary->identity;
    return (struct pc_names_subject){
        time_ns,           binary->version, identity->inode,    identity->origin,
        identity->jit_pid, identity->kind,  identity->build_id, {0}};
}

static struct pc_binary *binary_of(struct pc_binaries *binaries,
                                   const struct pc_names_subject *subject, const char *path)
{
    struct pc_identity identity = {subject->inode,    subject->origin, subject->pid,
                                   subject->build_id, subject->kind,   {0}};
    if (subject->kind > PC_BINARY_KERNEL || subject->build_id.size > PC_BUILD_ID_SIZE)
        return NULL;
    struct pc_binary *binary = pc_binary_get(binaries, &identity, path);
    if (binary && subject->kind == PC_BINARY_FILE && binary->stored &&
        binary->version != subject->version) {
        pc_binary_retire(binaries, binary);
        binary = pc_binary_get(binaries, &identity, path);
    }
    if (binary && !binary->stored) {
        binary->version = subject->version;
        binary->stored = calloc(1, sizeof(*binary->stored));
    }
    return binary && pc_allocated(binaries, binary->stored) ? binary : NULL;
}

static int by_address(const void *left, const void *right)
{
    const struct pc_stored_symbol *a = left, *b = right;
    return PC_COMPARE(a->start, b->start);
}

/* How many start at or before the address. */
static size_t count_up_to(const struct pc_stored_symbols *symbols, uint64_t address)
{
    size_t low = 0, high = symbols->sorted;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols->list.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sorts the new ones, and merges them in from the end, with a copy of them in the spare room. */
static bool merge_new(struct pc_stored_symbols *symbols)
{
    size_t count = symbols->list.count, old = symbols->sorted, added = count - old;
    if (!added)
        return true;
    if (PC_RESERVE(&symbols->list, count + added) < 0)
        return false;
    struct pc_stored_symbol *items = symbols->list.items;
    struct pc_stored_symbol *copy = memcpy(items + count, items + old, added * sizeof(*items));
    pc_sort(copy, added, sizeof(*copy), by_address);
    symbols->sorted = count;
    while (added)
        items[--count] =
            old && items[old - 1].start > copy[added - 1].start ? items[--old] : copy[--added];
    return true;
}

/* New code takes the place of whatever it overlaps. */
static bool place(struct pc_stored_symbols *symbols, const struct pc_stored_symbol *symbol)
{
    size_t count = symbols->list.count;
    if (PC_RESERVE(&symbols->list, count + 1) < 0)
        return false;
    struct pc_stored_symbol *items = symbols->list.items;
    size_t first = count_up_to(symbols, symbol->start), end = first;
    if (first && symbol->start - items[first - 1].start < items[first - 1].size)
        first--;
    while (end < count && items[end].start - symbol->start < symbol->size)
        end++;
    if (first == end && count >= MOST_PLACED)
        return true;
    memmove(items + first + 1, items + end, (count - end) * sizeof(*items));
    items[first] = *symbol;
    symbols->sorted = symbols->list.count = count - (end - first) + 1;
    return true;
}

static void take_symbol(struct pc_binaries *binaries, struct pc_binary *binary,
                        const struct pc_names_entry *entry)
{
    struct pc_symbol_entry head;
    if (entry->size <= sizeof(head) || entry->data[entry->size - 1])
        return;
    memcpy(&head, entry->data, sizeof(head));
    const char *name = entry->data + sizeof(head), *owner = name + strlen(name) + 1;
    struct pc_stored_symbol symbol = {head.start, head.size,
                                      0,          pc_arena_strdup(&binary->arena, name),
                                      NULL,       entry->type == PC_NAMES_PLACED_SYMBOL};
    if (owner < entry->data + entry->size && *owner)
        symbol.owner =
            pc_binary_get(binaries, &(struct pc_identity){.kind = PC_BINARY_MODULE}, owner);
    if (head.size)
        pc_allocated(binaries,
                     symbol.name &&
                         (!symbol.placed ? PC_PUSH(&binary->stored->lasting.list, symbol) == 0
                                         : place(&binary->stored->placed, &symbol)));
}

static void take_segment(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_names_entry *entry)
{
    struct pc_segment segment;
    if (entry->size < sizeof(segment) || binary->segments.count >= MOST_SEGMENTS)
        return;
    memcpy(&segment, entry->data, sizeof(segment));
    for (size_t i = 0; i < binary->segments.count; i++)
        if (memcmp(&binary->segments.items[i], &segment, sizeof(segment)) == 0)
            return;
    pc_allocated(binaries, PC_PUSH(&binary->segments, segment) == 0);
}

static void take_same(struct pc_binaries *binaries, struct pc_binary *binary,
                      const struct pc_names_entry *entry)
{
    struct pc_names_subject subject;
    if (entry->size < sizeof(subject))
        return;
    memcpy(&subject, entry->data, sizeof(subject));
    struct pc_binary *same =
        subject.kind == binary->identity->kind && subject.kind <= PC_BINARY_VDSO
            ? binary_of(binaries, &subject, binary->path)
            : NULL;
    if (same && same != binary && !same->same)
        binary->same = same;
}

static void take_entry(struct pc_binaries *binaries, struct pc_binary *binary,
                       const struct pc_names_entry *entry)
{
    switch (entry->type) {
    case PC_NAMES_SEGMENT:
        take_segment(binaries, binary, entry);
        break;
    case PC_NAMES_SYMBOL:
    case PC_NAMES_PLACED_SYMBOL:
        take_symbol(binaries, binary, entry);
        break;
    case PC_NAMES_SAME_AS:
        take_same(binaries, binary, entry);
        break;
    case PC_NAMES_UNWIND_RULE:
        pc_stored_take_rule(binaries, binary, entry);
        break;
    case PC_NAMES_TEXT:
    case PC_NAMES_LINES:
        pc_stored_take_lines(binaries, binary, entry);
        break;
    default:
        break;
    }
}

void pc_stored_take(struct pc_binaries *binaries, struct pc_names *names)
{
    struct pc_binary *binary = binary_of(binaries, &names->subject, names->path);
    struct pc_names_entry entry;
    while (binary && pc_names_next(names, &entry))
        take_entry(binaries, binary, &entry);
    if (binary)
        pc_allocated(binaries, merge_new(&binary->stored->lasting));
}

static struct pc_stored_symbol *find_in(const struct pc_stored_symbols *symbols, uint64_t address)
{
    size_t count = count_up_to(symbols, address);
    struct pc_stored_symbol *symbol = count ? &symbols->list.items[count - 1] : NULL;
    return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

struct pc_stored_symbol *pc_stored_find(struct pc_binary *binary, uint64_t address)
{
    return binary->stored ? find_in(&binary->stored->placed, address)
                                ?: find_in(&binary->stored->lasting, address)
                          : NULL;
}

struct pc_place pc_stored_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                struct pc_stored_symbol *symbol, uint64_t address)
{
    if (!symbol->frame)
        symbol->frame = *symbol->name
                            ? pc_binary_frame(binaries, symbol->owner ?: binary, symbol->name, true)
                            : pc_binary_address_frame(binaries, binary, symbol->start);
    return (struct pc_place){symbol->frame, (uint32_t)(address - symbol->start)};
}

void pc_stored_free(struct pc_stored *stored)
{
    if (!stored)
        return;
    free(stored->lasting.list.items);
    free(stored->placed.list.items);
    pc_map_free(&stored->rules);
    pc_map_free(&stored->texts);
    pc_map_free(&stored->lines);
    free(stored);
}
