#include "lib/analysis/symbols/stored_lines.h"

#include "lib/analysis/symbols/source.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/analysis/symbols/storing.h"

enum { LONGEST_TEXT = 16 << 10 };

/* Both types of entry start with a key: a text's id, or an address. Levels follow an address, and
 * refer to texts by id, or by 0 to none. */
struct __attribute__((packed)) stored_level {
    uint64_t function, file;
    uint32_t line;
};

struct kept_entry {
    size_t size; /* of what follows the key */
    uint64_t key;
    char data[];
};

static uint64_t put_text(struct pc_binaries *binaries, struct pc_binary *binary, const char *text)
{
    if (!text)
        return 0;
    size_t length = strnlen(text, LONGEST_TEXT);
    uint64_t id = pc_hash(text, length) ?: 1;
    if (pc_storing_is_new(binaries, binary, PC_NAMES_TEXT, id)) {
        char entry[sizeof(id) + LONGEST_TEXT + 1];
        *(char *)mempcpy(mempcpy(entry, &id, sizeof(id)), text, length) = '\0';
        pc_storing_put(binaries, binary, PC_NAMES_TEXT, entry, sizeof(id) + length + 1);
    }
    return id;
}

void pc_storing_put_lines(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address)
{
    if (!pc_binary_borrow_dwarf(binaries, binary) ||
        !pc_storing_is_new(binaries, binary, PC_NAMES_LINES, address))
        return;
    const struct pc_source_level *levels;
    int count = pc_dwarf_lookup(binary->dwarf, address, true, &levels);
    /* An incomplete answer would keep a report from looking for the whole one, and saying why. */
    if (!pc_allocated(binaries, count >= 0) || pc_dwarf_shortcoming(binary->dwarf))
        return;
    struct __attribute__((packed)) {
        uint64_t address;
        struct stored_level levels[PC_DEEPEST_INLINING];
    } entry;
    entry.address = address;
    for (int i = 0; i < count; i++)
        entry.levels[i] =
            (struct stored_level){put_text(binaries, binary, levels[i].function),
                                  put_text(binaries, binary, levels[i].file), levels[i].line};
    pc_storing_put(binaries, binary, PC_NAMES_LINES, &entry,
                   sizeof(address) + (size_t)count * sizeof(struct stored_level));
}

void pc_stored_take_lines(struct pc_binaries *binaries, struct pc_binary *binary,
                          const struct pc_names_entry *entry)
{
    struct pc_map *map =
        entry->type == PC_NAMES_TEXT ? &binary->stored->texts : &binary->stored->lines;
    if (entry->size < sizeof(uint64_t) || pc_map_get(map, entry->data, sizeof(uint64_t)))
        return;
    /* The spare byte ends a text that lacks its NUL. */
    size_t size = entry->size - sizeof(uint64_t);
    struct kept_entry *kept = pc_arena_alloc(&binary->arena, 1, sizeof(*kept) + size + 1);
    if (!pc_allocated(binaries, kept))
        return;
    kept->size = size;
    memcpy(&kept->key, entry->data, sizeof(kept->key));
    memcpy(kept->data, entry->data + sizeof(kept->key), size);
    pc_allocated(binaries, pc_map_put(map, &kept->key, sizeof(kept->key), kept) == 0);
}

static const char *text_of(const struct pc_stored *stored, uint64_t id)
{
    const struct kept_entry *text = pc_map_get(&stored->texts, &id, sizeof(id));
    return text ? text->data : NULL;
}

bool pc_stored_has_lines(const struct pc_binary *binary)
{
    return binary->stored && binary->stored->lines.count;
}

int pc_stored_find_lines(struct pc_binary *binary, uint64_t address, bool with_lines,
                         const struct pc_source_level **levels)
{
    struct pc_stored *stored = binary->stored;
    const struct kept_entry *kept =
        stored ? pc_map_get(&stored->lines, &address, sizeof(address)) : NULL;
    size_t count = kept ? kept->size / sizeof(struct stored_level) : 0;
    if (!kept || count > PC_DEEPEST_INLINING)
        return -ENOENT;
    if (!stored->levels)
        stored->levels = PC_NEW(&binary->arena, struct pc_source_level, PC_DEEPEST_INLINING);
    if (!(*levels = stored->levels))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        struct stored_level level;
        memcpy(&level, kept->data + i * sizeof(level), sizeof(level));
        stored->levels[i] = (struct pc_source_level){
            text_of(stored, level.function), with_lines ? text_of(stored, level.file) : NULL,
            with_lines ? level.line : 0};
        if (i + 1 < count && !stored->levels[i].function)
            return -ENOENT;
    }
    return (int)count;
}
