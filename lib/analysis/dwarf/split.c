#include "lib/analysis/dwarf/split.h"

#include "lib/analysis/elf/debug_file.h"

#include <dwarf.h>

/* The DW_SECT_ numbers of DWARF 5, which dwarf.h lacks in Debian 11's elfutils. */
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

/* Where a unit's parts start in the sections of a package. */
struct contribution {
    uint64_t info, abbreviations, strings, ranges;
};

/* Closes `elf`, which need not be open. */
static struct pc_dwarf_file *adopt(struct pc_split_files *split, struct pc_elf *elf)
{
    struct pc_dwarf_file *file = elf->elf ? pc_dwarf_file_open(split->context, elf) : NULL;
    pc_elf_close(elf);
    pc_dwarf_allocated(split->context, !elf->out_of_memory);
    if (!file || pc_dwarf_allocated(split->context, PC_PUSH(&split->files, file) == 0))
        return file;
    pc_dwarf_file_close(file);
    return NULL;
}

static int directory_length(const char *path)
{
    return (int)(basename(path) - path);
}

/* A supplement is named by a path and an id: its build id, or in version 5 a checksum that it
 * repeats in its own .debug_sup. */
struct link {
    const char *path;
    const uint8_t *id;
    size_t id_size;
};

static struct link read_link(struct pc_dwarf_file *file, enum pc_debug_section_id section)
{
    enum { VERSION_AND_FLAG = 3 };
    if (!file->sections[section].size)
        return (struct link){0};
    struct pc_debug_cursor cursor =
        pc_debug_at(file, section, section == PC_DEBUG_SUP ? VERSION_AND_FLAG : 0);
    const char *path = pc_debug_string(&cursor);
    uint64_t size = section == PC_DEBUG_SUP ? pc_debug_uleb(&cursor) : cursor.end - cursor.at;
    if (!pc_debug_load(&cursor, size))
        return (struct link){0};
    return (struct link){path, cursor.section->data + cursor.at, size};
}

static struct pc_dwarf_file *adopt_supplement(struct pc_split_files *split, struct pc_elf *elf,
                                              const struct link *link)
{
    struct pc_build_id wanted = pc_build_id(link->id, link->id_size), found = elf->build_id;
    struct pc_dwarf_file *file = adopt(split, elf);
    struct link own = file ? read_link(file, PC_DEBUG_SUP) : (struct link){0};
    if (own.path)
        found = pc_build_id(own.id, own.id_size);
    return pc_build_id_equal(&wanted, &found) ? file : NULL;
}

void pc_split_find_supplement(struct pc_split_files *split, struct pc_dwarf_file *file)
{
    struct link link = read_link(file, PC_DEBUG_ALTLINK);
    if (!link.path)
        link = read_link(file, PC_DEBUG_SUP);
    if (!link.path)
        return;
    struct pc_elf elf;
    if (link.path[0] == '/')
        pc_elf_open(&elf, "%s%s", split->root, link.path);
    else
        pc_elf_open(&elf, "%.*s%s", directory_length(split->debug_file), split->debug_file,
                    link.path);
    file->supplement = adopt_supplement(split, &elf, &link);
    if (file->supplement)
        return;
    int found =
        pc_elf_open_by_id(&elf, split->root, PC_DEBUG_DIRECTORY, link.id, link.id_size, ".debug")
            ?: pc_debuginfod_open(split->servers, PC_FETCH_DEBUG_INFO, link.id, link.id_size, &elf);
    if (pc_dwarf_allocated(split->context, found >= 0) && found)
        file->supplement = adopt_supplement(split, &elf, &link);
    if (!file->supplement)
        pc_dwarf_problem(split->context, "%s is missing, or from another build", link.path);
}

/* A split unit has no attributes for its bases: its tables start straight after their headers. */
static struct pc_unit *pair(struct pc_unit *unit, struct pc_unit *skeleton,
                            struct contribution start)
{
    enum { STRINGS_HEADER = 4, RANGES_HEADER = 8 }; /* after the length */
    if (!unit || unit->type == DW_UT_split_type || unit->prepared)
        return NULL;
    uint64_t length = unit->encoding.offset_size == 8 ? 12 : 4;
    unit->skeleton = skeleton;
    unit->abbreviations_offset += start.abbreviations;
    unit->strings_base = start.strings + (unit->encoding.version < 5 ? 0 : length + STRINGS_HEADER);
    unit->ranges_base = start.ranges + length + RANGES_HEADER;
    pc_unit_prepare(unit);
    return unit->split_id == skeleton->split_id ? unit : NULL;
}

static uint64_t index_item(struct pc_dwarf_file *package, uint64_t offset, unsigned size)
{
    struct pc_debug_cursor cursor = pc_debug_at(package, PC_DEBUG_CU_INDEX, offset);
    return pc_debug_number(&cursor, size);
}

/* The index is a hash table from ids to rows. Row 0 says which section each column is for. */
static struct pc_unit *find_in_package(struct pc_dwarf_file *package, struct pc_unit *skeleton)
{
    enum { COLUMNS = 4, SLOTS = 12, IDS = 16, MOST_COLUMNS = 16 };
    uint64_t columns = index_item(package, COLUMNS, 4), slots = index_item(package, SLOTS, 4);
    uint64_t id = skeleton->split_id, rows = IDS + slots * 8, table = rows + slots * 4, row = 0;
    for (uint64_t probe = 0; probe < slots; probe++) {
        uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
        uint64_t candidate = index_item(package, rows + slot * 4, 4);
        if (!candidate || index_item(package, IDS + slot * 8, 8) == id) {
            row = candidate;
            break;
        }
    }
    if (!row || columns > MOST_COLUMNS)
        return NULL;
    struct contribution start = {0};
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t section = index_item(package, table + column * 4, 4);
        uint64_t offset = index_item(package, table + (row * columns + column) * 4, 4);
        if (section == COLUMN_INFO)
            start.info = offset;
        else if (section == COLUMN_ABBREV)
            start.abbreviations = offset;
        else if (section == COLUMN_STR_OFFSETS)
            start.strings = offset;
        else if (section == COLUMN_RNGLISTS)
            start.ranges = offset;
    }
    return pair(pc_unit_at(package, start.info), skeleton, start);
}

static struct pc_dwarf_file *open_package(struct pc_split_files *split)
{
    struct pc_elf elf;
    if (pc_elf_open(&elf, "%s%s.dwp", split->root, split->program) == -ENOENT &&
        pc_elf_open(&elf, "%s.dwp", split->debug_file) == -ENOENT)
        pc_elf_open(&elf, "%s" PC_DEBUG_DIRECTORY "%s.dwp", split->root, split->program);
    struct pc_dwarf_file *package = adopt(split, &elf);
    return package && package->sections[PC_DEBUG_CU_INDEX].size ? package : NULL;
}

static struct pc_unit *find_in_object(struct pc_split_files *split, struct pc_elf *elf,
                                      struct pc_unit *skeleton)
{
    struct pc_dwarf_file *file = adopt(split, elf);
    if (!file)
        return NULL;
    /* A program may have more of these than we may have descriptors. */
    pc_dwarf_file_detach(file);
    struct pc_unit *unit;
    for (size_t i = 0; (unit = pc_unit_numbered(file, i)); i++)
        if (pair(unit, skeleton, (struct contribution){0}))
            break;
    return unit;
}

struct pc_unit *pc_split_find_unit(struct pc_split_files *split, struct pc_unit *skeleton)
{
    if (!split->looked_for_package)
        split->package = open_package(split);
    split->looked_for_package = true;
    struct pc_unit *unit = split->package ? find_in_package(split->package, skeleton) : NULL;
    const char *name = skeleton->split_name;
    const char *directory = *name == '/' ? "" : skeleton->directory ?: "";
    /* Where the compiler wrote it, or else beside the program. */
    const char *beside[] = {name, basename(name)};
    struct pc_elf elf;
    if (!unit) {
        pc_elf_open(&elf, "%s%s/%s", split->root, directory, name);
        unit = find_in_object(split, &elf, skeleton);
    }
    for (size_t i = 0; !unit && i < PC_COUNT(beside); i++) {
        pc_elf_open(&elf, "%s%.*s%s", split->root, directory_length(split->program), split->program,
                    beside[i]);
        unit = find_in_object(split, &elf, skeleton);
    }
    if (!unit)
        pc_dwarf_problem(split->context, "%s is missing, or from another build", name);
    return unit;
}
