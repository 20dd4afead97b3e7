#include "plugins/probe/sites.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int pc_sites_add(const struct pcollect_host *host, struct pc_probe_sites *sites,
                 const struct pc_probe_site *site)
{
    for (size_t i = 0; i < sites->list.count; i++)
        if (sites->list.items[i].offset == site->offset &&
            strcmp(sites->list.items[i].symbol ?: "", site->symbol ?: "") == 0)
            return 0;
    if (sites->list.count == PC_MOST_PROBE_SITES)
        return host->fail(host, -ENOENT,
                          "it comes to more than the limit of %d places in the code: give the "
                          "address of one",
                          PC_MOST_PROBE_SITES);
    return PC_PUSH(&sites->list, *site);
}

int pc_sites_note_flaw(struct pc_probe_sites *sites, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    sites->flaw = sites->flaw ?: pc_arena_strdup(&sites->arena, text);
    return sites->flaw ? 0 : -ENOMEM;
}

int pc_sites_drop_fields(struct pc_probe_sites *sites, const char *copy)
{
    memset(sites->types, 0, sizeof(sites->types));
    sites->why_no_fields = pc_arena_printf(
        &sites->arena,
        "the compiler has changed the arguments in its copy %.200s; probe that by its name, or "
        "the function alone as FUNCTION+0",
        copy);
    return sites->why_no_fields ? 0 : -ENOMEM;
}

void pc_sites_free(struct pc_probe_sites *sites)
{
    free(sites->list.items);
    pc_arena_free(&sites->arena);
    *sites = (struct pc_probe_sites){0};
}

/* False if `suffixes` is anything but a run of the compilers' words and their numbers. */
static bool read_suffixes(const char *suffixes, enum pc_copy_kind *kind)
{
    static const char words[][40] = {[PC_COPY_SAME] = "lto_priv llvm __uniq localalias",
                                     [PC_COPY_CHANGED] = "constprop isra specialized",
                                     [PC_COPY_PART] = "part",
                                     [PC_COPY_COLD] = "cold"};
    *kind = PC_COPY_SAME;
    for (const char *word = suffixes; *word == '.';) {
        size_t length = strcspn(++word, "."), found = 0;
        while (found < PC_COUNT(words) && !pc_is_among(word, length, words[found], ' '))
            found++;
        bool number = word != suffixes + 1 && length && strspn(word, "0123456789") == length;
        if (found == PC_COUNT(words) && !number)
            return false;
        if (!number && found > *kind)
            *kind = (enum pc_copy_kind)found;
        word += length;
    }
    return true;
}

size_t pc_copy_stem(const char *name, enum pc_copy_kind *kind)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (read_suffixes(dot, kind))
            return (size_t)(dot - name);
    *kind = PC_COPY_SAME;
    return strlen(name);
}
