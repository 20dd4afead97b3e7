#include "lib/analysis/dwarf/ranges.h"

#include "lib/analysis/sort.h"

void pc_code_ranges_add(struct pc_code_ranges *ranges, const struct pc_dwarf_file *file,
                        uint64_t start, uint64_t end, uint64_t value)
{
    if (start >= file->first_code && start < end)
        pc_dwarf_allocated(file->context,
                           PC_PUSH(ranges, (struct pc_code_range){start, end, value, 0}) == 0);
}

static int by_start(const void *left, const void *right)
{
    const struct pc_code_range *a = left, *b = right;
    return PC_COMPARE(a->start, b->start) ?: PC_COMPARE(b->end, a->end);
}

void pc_code_ranges_sort(struct pc_code_ranges *ranges)
{
    PC_SORT(ranges, by_start);
    for (size_t i = 0; i < ranges->count; i++) {
        size_t around = i;
        while (around && ranges->items[around - 1].end <= ranges->items[i].start)
            around = ranges->items[around - 1].around;
        ranges->items[i].around = around;
    }
}

const struct pc_code_range *pc_code_ranges_find(const struct pc_code_ranges *ranges,
                                                uint64_t address, enum pc_range_choice choice)
{
    size_t started = 0;
    for (size_t high = ranges->count; started < high;) {
        size_t middle = started + (high - started) / 2;
        if (ranges->items[middle].start <= address)
            started = middle + 1;
        else
            high = middle;
    }
    const struct pc_code_range *best = NULL;
    for (size_t number = started; number; number = ranges->items[number - 1].around) {
        const struct pc_code_range *range = &ranges->items[number - 1];
        if (address < range->end &&
            (!best || (range->value > best->value) == (choice == PC_GREATEST_VALUE)))
            best = range;
    }
    return best;
}
