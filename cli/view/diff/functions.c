/* Which function of one build is which of another. */
#include "cli/view/diff/profiles.h"

enum { RUST_HASH_DIGITS = 16 };

/* The length without what a compiler adds to the name of its own copy of a function, or without a
 * hash that changes from build to build. */
static size_t stable_length(const char *name)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",   ".lto_priv.",
                                           ".llvm.", ".__uniq.",    " [clone ", ".specialized."};
    size_t length = strlen(name), hash = RUST_HASH_DIGITS + strlen("::h");
    if (length > hash && strncmp(name + length - hash, "::h", 3) == 0 &&
        strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
        return length - hash;
    if (length > strlen(".cold") && strcmp(name + length - strlen(".cold"), ".cold") == 0)
        length -= strlen(".cold");
    for (size_t i = 0; i < PC_COUNT(suffixes); i++) {
        const char *suffix = memmem(name, length, suffixes[i], strlen(suffixes[i]));
        length = suffix && suffix > name ? (size_t)(suffix - name) : length;
    }
    return length;
}

struct matching {
    struct pc_profiles *profiles;
    struct pc_map objects[PC_SIDES]; /* the names of those that each side has frames in */
    struct pc_map by_key;
    struct pc_buffer key;
};

/* Objects that only one side has, such as ./old and ./new, count as one. Addresses without a name
 * cannot be matched, and so are one function of their object. */
static struct pc_function *function_of(struct matching *matching, int side,
                                       const struct pc_frame *frame)
{
    struct pc_profiles *profiles = matching->profiles;
    struct pc_buffer *key = &matching->key;
    const char *name = frame->named || *frame->name == '[' ? frame->name : "[unknown]";
    key->length = 0;
    pc_buffer_append(key, name, stable_length(name));
    pc_buffer_char(key, '\0');
    if (pc_map_get_text(&matching->objects[!side], frame->binary->name))
        pc_buffer_text(key, frame->binary->name);
    struct pc_function *function = pc_map_get(&matching->by_key, pc_must_string(key), key->length);
    if (function)
        return function;
    function = pc_must(PC_NEW(&profiles->arena, struct pc_function, 1));
    function->name = pc_must(pc_arena_copy(&profiles->arena, key->data, key->length));
    PC_APPEND(&profiles->functions, function);
    function->number = (uint32_t)profiles->functions.count;
    pc_must_succeed(pc_map_put(&matching->by_key, function->name, key->length, function));
    return function;
}

void pc_match_functions(struct pc_profiles *profiles)
{
    struct matching matching = {.profiles = profiles};
    for (int side = 0; side < PC_SIDES; side++) {
        const struct pc_binaries *binaries = &profiles->sides[side].analysis.resolver.binaries;
        for (size_t id = 1; id < binaries->frames.count; id++) {
            struct pc_binary *binary = binaries->frames.items[id]->binary;
            pc_must_succeed(pc_map_put_text(&matching.objects[side], binary->name, binary));
        }
    }
    for (int side = 0; side < PC_SIDES; side++) {
        const struct pc_binaries *binaries = &profiles->sides[side].analysis.resolver.binaries;
        uint32_t *numbers = PC_ALLOCATE(uint32_t, binaries->frames.count);
        for (size_t id = 1; id < binaries->frames.count; id++) {
            struct pc_function *function = function_of(&matching, side, binaries->frames.items[id]);
            function->frame = binaries->frames.items[id];
            numbers[id] = function->number;
        }
        profiles->sides[side].functions = numbers;
    }
    for (int side = 0; side < PC_SIDES; side++)
        pc_map_free(&matching.objects[side]);
    pc_map_free(&matching.by_key);
    pc_buffer_free(&matching.key);
}
