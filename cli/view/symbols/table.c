#include "cli/view/symbols/table.h"

void pc_symbols_add(struct pc_symbols *table, uint64_t start, uint64_t size, unsigned rank,
                    const char *name, size_t length)
{
    size_t offset = table->names.length + 1;
    if (offset + length >= UINT32_MAX)
        return;
    char *entry = pc_must(pc_buffer_reserve(&table->names, length + 2));
    entry[0] = (char)rank;
    memcpy(entry + 1, name, length);
    entry[length + 1] = '\0';
    table->names.length += length + 2;
    PC_APPEND(&table->list,
              (struct pc_symbol){start, size < UINT32_MAX ? size : UINT32_MAX, offset});
}

static unsigned rank_of(const struct pc_symbols *table, const struct pc_symbol *symbol)
{
    return (unsigned char)pc_symbol_name(table, symbol)[-1];
}

static int by_address(const void *left, const void *right)
{
    const struct pc_symbol *a = left, *b = right;
    return PC_COMPARE(a->start, b->start) ?: PC_COMPARE(a->name, b->name);
}

/* Among equals the public spelling is the one with fewer leading underscores. */
static bool replaces(const struct pc_symbols *table, const struct pc_symbol *later,
                     const struct pc_symbol *earlier)
{
    unsigned rank = rank_of(table, later);
    if (rank == PC_RANK_LATEST || rank != rank_of(table, earlier))
        return rank >= rank_of(table, earlier);
    const char *a = pc_symbol_name(table, later), *b = pc_symbol_name(table, earlier);
    return (PC_COMPARE(strspn(b, "_"), strspn(a, "_")) ?: PC_COMPARE(strlen(a), strlen(b))) > 0;
}

static bool is_sorted(const struct pc_symbols *table)
{
    for (size_t i = 1; i < table->list.count; i++)
        if (table->list.items[i].start < table->list.items[i - 1].start)
            return false;
    return true;
}

void pc_symbols_sort(struct pc_symbols *table)
{
    if (!is_sorted(table))
        PC_SORT(&table->list, by_address);
    struct pc_symbol *symbols = table->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->list.count; i++) {
        struct pc_symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbols[i].start) {
            if (replaces(table, &symbols[i], last))
                *last = symbols[i];
            continue;
        }
        if (last && !(rank_of(table, last) & PC_RANK_SIZED) &&
            last->size > symbols[i].start - last->start)
            last->size = (uint32_t)(symbols[i].start - last->start);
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

void pc_symbols_free(struct pc_symbols *table)
{
    free(table->list.items);
    pc_buffer_free(&table->names);
    *table = (struct pc_symbols){0};
}
