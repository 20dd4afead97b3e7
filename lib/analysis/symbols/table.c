#include "lib/analysis/symbols/table.h"

#include "lib/analysis/symbols/demangle.h"

#include <stdio.h>

void pc_symbols_add(struct pc_symbols *table, uint64_t start, uint64_t size, unsigned rank,
                    const char *name, size_t length)
{
    size_t offset = table->names.length + 1;
    table->too_large |=
        table->most_bytes &&
        offset + length + table->list.count * sizeof(struct pc_symbol) > table->most_bytes;
    if (table->too_large || offset + length >= UINT32_MAX)
        return;
    char *entry = pc_buffer_reserve(&table->names, length + 2);
    struct pc_symbol symbol = {start, size < UINT32_MAX ? size : UINT32_MAX, offset};
    if (!entry || (table->list.count == table->list.capacity &&
                   PC_RESERVE(&table->list, table->list.count + 1) < 0)) {
        table->out_of_memory = true;
        return;
    }
    entry[0] = (char)rank;
    memcpy(entry + 1, name, length);
    entry[length + 1] = '\0';
    table->names.length += length + 2;
    table->list.items[table->list.count++] = symbol;
}

static const char *name_of(const struct pc_symbols *table, const struct pc_symbol *symbol)
{
    return table->names.data + symbol->name;
}

static unsigned rank_of(const struct pc_symbols *table, const struct pc_symbol *symbol)
{
    return (unsigned char)name_of(table, symbol)[-1];
}

/* A radix sort, which keeps the order of aliases and is several times faster than qsort. It takes
 * turns between the two arrays, and returns the one that has the result. */
static struct pc_symbol *sort_by_address(struct pc_symbol *from, struct pc_symbol *to, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= from[i].start ^ from[0].start;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t places[UINT8_MAX + 2] = {0};
        if (!(uint8_t)(varying >> shift))
            continue;
        for (size_t i = 0; i < count; i++)
            places[(uint8_t)(from[i].start >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
        struct pc_symbol *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* Often only a few symbols follow many that are in order, so only those are sorted and merged. */
void pc_symbols_order(struct pc_symbols *table)
{
    struct pc_symbol *symbols = table->list.items;
    size_t count = table->list.count, head = count ? 1 : 0;
    while (head < count && symbols[head - 1].start <= symbols[head].start)
        head++;
    size_t tail = count - head;
    if (!tail)
        return;
    struct pc_symbol *rest = malloc(tail * sizeof(*rest));
    if (!rest) {
        table->out_of_memory = true;
        table->list.count = head;
        return;
    }
    if (sort_by_address(symbols + head, rest, tail) != rest)
        memcpy(rest, symbols + head, tail * sizeof(*rest));
    while (tail)
        symbols[--count] =
            head && symbols[head - 1].start > rest[tail - 1].start ? symbols[--head] : rest[--tail];
    free(rest);
}

void pc_symbols_sort(struct pc_symbols *table)
{
    pc_symbols_order(table);
    struct pc_symbol *symbols = table->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->list.count; i++) {
        struct pc_symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbols[i].start) {
            unsigned rank = rank_of(table, &symbols[i]), best = rank_of(table, last);
            if (rank < best)
                continue;
            if (rank == best && symbols[i].size < last->size)
                symbols[i].size = last->size;
            while ((rank > best || rank == PC_RANK_LATEST) && kept &&
                   symbols[kept - 1].start == symbols[i].start)
                kept--;
        } else if (last && !(rank_of(table, last) & PC_RANK_SIZED) &&
                   last->size > symbols[i].start - last->start) {
            last->size = (uint32_t)(symbols[i].start - last->start);
        }
        symbols[kept++] = symbols[i];
    }
    table->list.count = kept;
}

const struct pc_symbol *pc_symbols_find(const struct pc_symbols *table, uint64_t address)
{
    const struct pc_symbol *symbol = table->list.items;
    if (!table->list.count || address < symbol->start)
        return NULL;
    for (size_t count = table->list.count; count > 1; count -= count / 2)
        symbol += symbol[count / 2].start <= address ? count / 2 : 0;
    return address - symbol->start < symbol->size ? symbol : NULL;
}

/* The public spelling has fewer leading underscores. Past that, the longer name says more. */
static bool is_better(const char *a, const char *b)
{
    return (PC_COMPARE(strspn(b, "_"), strspn(a, "_")) ?: PC_COMPARE(strlen(a), strlen(b))) > 0;
}

char *pc_symbol_readable_name(const struct pc_symbols *table, const struct pc_symbol *symbol)
{
    if (strcmp(name_of(table, symbol), PC_PREAMBLE) == 0 &&
        symbol + 1 < table->list.items + table->list.count) {
        char *name;
        return asprintf(&name, PC_PREAMBLE "%s", name_of(table, symbol + 1)) < 0 ? NULL : name;
    }
    char *best = pc_demangle(name_of(table, symbol));
    for (; best && symbol > table->list.items && symbol[-1].start == symbol->start; symbol--) {
        char *alias = pc_demangle(name_of(table, symbol - 1));
        bool stays = alias && is_better(best, alias);
        free(stays ? alias : best);
        best = stays ? best : alias;
    }
    return best;
}

void pc_symbols_free(struct pc_symbols *table)
{
    free(table->list.items);
    pc_buffer_free(&table->names);
    *table = (struct pc_symbols){0};
}
