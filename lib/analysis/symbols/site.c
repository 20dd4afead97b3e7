#include "lib/analysis/symbols/site.h"

#include "lib/analysis/symbols/demangle.h"
#include "lib/analysis/symbols/source.h"
#include "lib/base/escape.h"

/* Compilers spell one header as "a/../b/c.h" here and "./b/c.h" there. */
static void put_shortest_path(struct pc_buffer *out, const char *path)
{
    size_t removable = 0;
    pc_buffer_text(out, *path == '/' ? "/" : "");
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        bool is_up = length == 2 && strncmp(path, "..", 2) == 0;
        if (is_up && removable && !out->failed) {
            removable--;
            const char *slash = memrchr(out->data, '/', out->length - 1);
            out->length = slash ? (size_t)(slash + 1 - out->data) : 0;
        } else if (length != 1 || *path != '.') {
            removable += !is_up;
            pc_buffer_append(out, path, length + (path[length] == '/'));
        }
    }
}

/* Keeps a copy of the scratch buffer as the key. */
static bool remember(struct pc_binaries *binaries, struct pc_map *map, void *value)
{
    const struct pc_buffer *key = &binaries->scratch;
    const void *kept = pc_arena_copy(&binaries->source_arena, key->data, key->length);
    return kept && pc_map_put(map, kept, key->length, value) == 0;
}

static const char *keep_printable(struct pc_binaries *binaries, const char *text)
{
    struct pc_buffer safe = {0};
    pc_escape_terminal(&safe, text);
    const char *kept =
        pc_buffer_string(&safe) ? pc_arena_strdup(&binaries->source_arena, safe.data) : NULL;
    pc_buffer_free(&safe);
    return kept;
}

/* The ending of its shortest path that has one folder more, or all of it. */
static const char *longer_ending(const struct pc_source_file *file, const char *ending)
{
    const char *path = file->shortest_path;
    const char *slash = ending > path ? memrchr(path, '/', (size_t)(ending - 1 - path)) : NULL;
    return slash ? slash + 1 : path;
}

static void show_more_than(struct pc_source_file *file, const char *shared_ending)
{
    const char *own = strchr(file->name, '\0') - strlen(shared_ending);
    if (file->distinct_name >= own)
        file->distinct_name = longer_ending(file, own);
}

/* An ending is filed under the last file that has it. Earlier ones already show more than that. */
static bool tell_from_others(struct pc_binaries *binaries, struct pc_source_file *file)
{
    for (const char *ending = file->name;; ending = longer_ending(file, ending)) {
        struct pc_source_file *other = pc_map_get_text(&binaries->files_by_ending, ending);
        if (other) {
            show_more_than(other, ending);
            show_more_than(file, ending);
        }
        if (pc_map_put_text(&binaries->files_by_ending, ending, file) < 0)
            return false;
        if (ending == file->shortest_path)
            return true;
    }
}

/* Its shortest path is in the scratch buffer. */
static struct pc_source_file *add_file(struct pc_binaries *binaries, const char *path)
{
    struct pc_source_file *file = PC_NEW(&binaries->source_arena, struct pc_source_file, 1);
    if (!file || !(file->path = keep_printable(binaries, path)) ||
        !(file->shortest_path = keep_printable(binaries, binaries->scratch.data)))
        return NULL;
    file->name = file->distinct_name = basename(file->shortest_path);
    return remember(binaries, &binaries->files_by_path, file) && tell_from_others(binaries, file)
               ? file
               : NULL;
}

static const struct pc_source_line *line_of(struct pc_binaries *binaries,
                                            const struct pc_source_level *level)
{
    struct pc_buffer *path = &binaries->scratch;
    path->length = 0;
    put_shortest_path(path, level->file);
    if (!pc_buffer_string(path))
        return NULL;
    struct pc_source_line wanted = {pc_map_get(&binaries->files_by_path, path->data, path->length)
                                        ?: add_file(binaries, level->file),
                                    level->line, NULL};
    size_t key = offsetof(struct pc_source_line, text);
    struct pc_source_line *line = pc_map_get(&binaries->lines, &wanted, key);
    if (line || !wanted.file)
        return line;
    wanted.text = pc_arena_printf(&binaries->source_arena, "%s:%u", wanted.file->name, level->line);
    line = wanted.text ? pc_arena_copy(&binaries->source_arena, &wanted, sizeof(wanted)) : NULL;
    return line && pc_map_put(&binaries->lines, line, key, line) == 0 ? line : NULL;
}

/* A frame of its own with the name of another. */
static struct pc_frame *add_variant(struct pc_binaries *binaries, const struct pc_frame *original)
{
    struct pc_frame *frame = pc_arena_copy(&original->binary->arena, original, sizeof(*original));
    return pc_allocated(binaries, frame && pc_frame_give_id(binaries, frame)) ? frame : NULL;
}

static uint32_t frame_at_line(struct pc_binaries *binaries, uint32_t function,
                              const struct pc_source_level *level)
{
    if (!function || !level->file)
        return function;
    struct pc_frame wanted = *binaries->frames.items[function];
    struct pc_map *known = &wanted.binary->line_frames;
    size_t key = 2 * sizeof(void *);
    _Static_assert(offsetof(struct pc_frame, line) ==
                       offsetof(struct pc_frame, function) + sizeof(void *),
                   "the function and the line are hashed as one");
    wanted.line = line_of(binaries, level);
    struct pc_frame *frame = pc_map_get(known, &wanted.function, key);
    if (!frame && wanted.line && (frame = add_variant(binaries, &wanted)) &&
        pc_map_put(known, &frame->function, key, frame) < 0)
        frame = NULL;
    return pc_allocated(binaries, frame) ? frame->id : 0;
}

/* Demangling is dear, and one function is inlined at many addresses. */
static uint32_t inlined_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                              const char *mangled)
{
    uintptr_t id = (uintptr_t)pc_map_get_text(&binary->inlined_by_symbol, mangled);
    if (id)
        return (uint32_t)id;
    char *name = pc_demangle(mangled);
    const char *key = pc_arena_strdup(&binary->arena, mangled);
    id = name && key ? pc_binary_inlined_frame(binaries, binary, name) : 0;
    free(name);
    pc_allocated(binaries, id && pc_map_put_text(&binary->inlined_by_symbol, key, (void *)id) == 0);
    return (uint32_t)id;
}

static struct pc_site *add_site(struct pc_binaries *binaries, const struct pc_frame *symbol,
                                struct pc_site_key key, unsigned details)
{
    static const struct pc_source_level unknown;
    const struct pc_source_level *levels;
    /* A stub has no source, and a search for it would read all of the debug info. */
    bool is_stub = symbol->length > 4 && strcmp(symbol->name + symbol->length - 4, "@plt") == 0;
    size_t count = is_stub ? 0
                           : pc_binary_source(binaries, symbol->binary, key.address,
                                              details & PC_DETAIL_LINES, &levels);
    if (!count) {
        levels = &unknown;
        count = 1;
    } else if (!(details & PC_DETAIL_INLINED)) {
        /* A row is about the line that ran. pprof files a line under the function's own source. */
        levels += details & PC_DETAIL_ADDRESSES ? count - 1 : 0;
        count = 1;
    }
    struct pc_site *site =
        pc_arena_alloc(&symbol->binary->arena, 1, sizeof(*site) + count * sizeof(*site->levels));
    if (!site)
        return NULL;
    site->key = key;
    site->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        uint32_t function = i + 1 < count
                                ? inlined_frame(binaries, symbol->binary, levels[i].function)
                                : symbol->id;
        site->levels[i] =
            (struct pc_site_level){function, frame_at_line(binaries, function, &levels[i])};
    }
    struct pc_frame *own = details & PC_DETAIL_ADDRESSES ? add_variant(binaries, symbol) : NULL;
    if (own) {
        own->site = site;
        site->frame = own->id;
    }
    return pc_map_put(&symbol->binary->sites, &site->key, sizeof(key), site) == 0 ? site : NULL;
}

const struct pc_site *pc_site_get(struct pc_binaries *binaries, uint32_t symbol, uint64_t address,
                                  unsigned details)
{
    if (binaries->out_of_memory)
        return NULL;
    const struct pc_frame *frame = binaries->frames.items[symbol];
    struct pc_site_key key = {address, symbol};
    const struct pc_site *site = pc_map_get(&frame->binary->sites, &key, sizeof(key))
                                     ?: add_site(binaries, frame, key, details);
    pc_allocated(binaries, site);
    bool adds = site && (site->frame || site->levels[0].at_line != symbol);
    return adds && !binaries->out_of_memory ? site : NULL;
}
