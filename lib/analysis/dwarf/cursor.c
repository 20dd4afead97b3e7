#include "lib/analysis/dwarf/cursor.h"

struct pc_debug_cursor pc_debug_at(struct pc_dwarf_file *file, enum pc_debug_section_id section,
                                   uint64_t offset)
{
    struct pc_debug_cursor cursor = {.section = &file->sections[section],
                                     .end = file->sections[section].size};
    pc_debug_skip(&cursor, offset);
    return cursor;
}

void pc_debug_fail(struct pc_debug_cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->loaded = 0;
    cursor->failed = true;
    pc_dwarf_damaged(cursor->section->file->context);
}

bool pc_debug_load(struct pc_debug_cursor *cursor, uint64_t size)
{
    uint64_t loaded = size <= cursor->end - cursor->at
                          ? pc_debug_section_load(cursor->section, cursor->at, cursor->at + size)
                          : 0;
    cursor->loaded = loaded < cursor->end ? loaded : cursor->end;
    if (!loaded)
        pc_debug_fail(cursor);
    return loaded;
}

uint64_t pc_debug_number(struct pc_debug_cursor *cursor, unsigned size)
{
    if (cursor->at + size > cursor->loaded && !pc_debug_load(cursor, size))
        return 0;
    const uint8_t *bytes = cursor->section->data + cursor->at;
    cursor->at += size;
    return pc_dwarf_number(bytes, size, cursor->section->file->big_endian);
}

uint64_t pc_debug_leb(struct pc_debug_cursor *cursor, bool is_signed)
{
    uint64_t number = 0, shift = 0;
    uint8_t byte;
    do {
        byte = pc_debug_byte(cursor);
        number |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

uint8_t pc_debug_enter(struct pc_debug_cursor *cursor)
{
    uint64_t length = pc_debug_number(cursor, 4);
    uint8_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        length = pc_debug_number(cursor, 8);
    if (length > cursor->end - cursor->at)
        pc_debug_fail(cursor);
    else
        cursor->end = cursor->at + length;
    cursor->loaded = 0;
    return offset_size;
}

const char *pc_debug_string(struct pc_debug_cursor *cursor)
{
    uint64_t start = cursor->at;
    while (cursor->at < cursor->loaded || pc_debug_load(cursor, 1)) {
        const uint8_t *data = cursor->section->data;
        const uint8_t *end = memchr(data + cursor->at, '\0', cursor->loaded - cursor->at);
        cursor->at = end ? (uint64_t)(end + 1 - data) : cursor->loaded;
        if (end)
            return (const char *)data + start;
    }
    return "";
}
