#include "plugins/probe/copies.h"

#include "lib/analysis/symbols/demangle.h"
#include "lib/base/ascii.h"
#include "lib/base/suggest.h"

#include <stdlib.h>

struct search {
    const struct pc_code *code;
    const char *name;
    size_t length;
    const char *word; /* a mangled symbol of that name is all but sure to have this in it */
    size_t word_length;
    bool imported;
    struct pc_suggestion *suggestion; /* not NULL in the slow round, which skips no symbol */
};

/* The last identifier before any template arguments. */
static void choose_word(struct search *search)
{
    const char *end = search->name + strcspn(search->name, "<[{");
    for (search->word = end; search->word > search->name && pc_is_word(search->word[-1]);)
        search->word--;
    search->word_length = (size_t)(end - search->word);
}

/* Whether the first `length` bytes of a symbol are the name, mangled. 1, 0 or -ENOMEM. */
static int is_mangled_name(const struct search *search, const char *symbol, size_t length)
{
#if WITH_ANALYSIS
    if (!pc_is_mangled(symbol) ||
        (!search->suggestion && !memmem(symbol, length, search->word, search->word_length)))
        return 0;
    char *mangled = strndup(symbol, length), *readable = mangled ? pc_demangle(mangled) : NULL;
    int result = readable ? strcmp(readable, search->name) == 0 : -ENOMEM;
    if (result == 0 && search->suggestion)
        pc_suggest(search->suggestion, readable);
    free(mangled);
    free(readable);
    return result;
#else
    (void)search, (void)symbol, (void)length;
    return 0;
#endif
}

/* Returns 1 with *kind set if the symbol goes by the name, 0 if not, or -ENOMEM. */
static int match(const struct search *search, const char *symbol, enum pc_copy_kind *kind)
{
    const char *rest = pc_after(symbol, search->name);
    *kind = PC_COPY_SAME;
    if (rest && (!*rest || *rest == '@'))
        return 1;
    if (search->suggestion && !pc_is_mangled(symbol))
        pc_suggest(search->suggestion, symbol);
    if (!rest && !pc_is_mangled(symbol))
        return 0;
    size_t stem = pc_copy_stem(symbol, kind), unversioned = strcspn(symbol, "@");
    /* Go's names have dots of their own, and its compiler makes no such copies. */
    if (rest && stem == search->length)
        return !(search->code->has_go && strchr(search->name, '.'));
    return is_mangled_name(search, symbol, stem < unversioned ? stem : unversioned);
}

/* An old version of a function may call the default one, so only one of them is kept. */
static int add_copy(pc_copies *copies, struct pc_copy copy)
{
    bool had_old = copies->count && copies->items[0].symbol->old_version;
    if (copies->count && copy.symbol->old_version && !had_old)
        return 0;
    if (had_old && !copy.symbol->old_version)
        copies->count = 0;
    /* Of several symbols at one address, the last has the largest size. */
    if (copies->count && copies->items[copies->count - 1].symbol->address == copy.symbol->address)
        copies->count--;
    return PC_PUSH(copies, copy);
}

static int search_symbols(struct search *search, pc_copies *copies)
{
    for (size_t i = 0; i < search->code->symbols.count; i++) {
        struct pc_copy copy = {.symbol = &search->code->symbols.items[i]};
        int result = match(search, copy.symbol->name, &copy.kind);
        search->imported |= result > 0 && copy.symbol->imported;
        if (result > 0 && !copy.symbol->imported)
            result = add_copy(copies, copy);
        if (result < 0)
            return result;
        if (copies->count > PC_MOST_PROBE_SITES)
            return search->code->host->fail(
                search->code->host, -ENOENT,
                "%s has more than the limit of %d functions '%s': give the address of one",
                search->code->path, PC_MOST_PROBE_SITES, search->name);
    }
    return 0;
}

int pc_find_copies(const struct pc_code *code, const char *name, pc_copies *copies)
{
    const struct pcollect_host *host = code->host;
    struct pc_suggestion suggestion = {.typed = name};
    struct search search = {.code = code, .name = name, .length = strlen(name)};
    choose_word(&search);
    int result = search_symbols(&search, copies);
    if (result < 0 || copies->count)
        return result;
    search.suggestion = &suggestion;
    if ((result = search_symbols(&search, copies)) < 0 || copies->count)
        return result;
    if (search.imported)
        return host->fail(host, -ENOENT, "%s only calls '%s': name the library that holds it",
                          code->path, name);
    if (pc_is_glob(name) && !strpbrk(name, "(<.:"))
        return host->fail(host, -EINVAL, "a probe goes on one function, so it takes no glob");
    return host->fail_suggesting(
        host, -ENOENT, suggestion.best, "%s has no function '%s' (%s)", code->path, name,
        !WITH_ANALYSIS && strstr(name, "::") ? "this build of pcollect takes only mangled names"
                                             : "it may be inlined or stripped");
}
