#include "plugins/outputs/table/cells.h"

#include "lib/base/clock.h"
#include "lib/base/format.h"

enum { LONGEST_RATE_UNIT = 16 };

bool pc_cell_has_times(const struct pcollect_quantity *quantity)
{
    return quantity->kind == PCOLLECT_KIND_COUNTER && strcmp(quantity->unit, "ns") == 0;
}

/* The value of a reading with a histogram is its number of hits, whatever the unit. */
static bool is_time(const struct pcollect_quantity *quantity)
{
    return !(quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM) && pc_cell_has_times(quantity);
}

const char *pc_cell_unit(const struct pcollect_quantity *quantity)
{
    return is_time(quantity) ? "ms" : quantity->unit;
}

char *pc_cell_decimal(char *out, double value, int decimals)
{
    double scaled = __builtin_fabs(value);
    for (int i = 0; i < decimals; i++)
        scaled *= 10;
    while (scaled > 0 && scaled < 10 && decimals < 9) {
        scaled *= 10;
        decimals++;
    }
    return pc_format_thousands(out, pc_format_fixed(out, value, decimals));
}

char *pc_cell_amount(char *out, double value)
{
    if (__builtin_fabs(value) < 1000 && value != (double)(int)value)
        return pc_cell_decimal(out, value, 2);
    return pc_format_thousands(out, pc_format_fixed(out, value, 0));
}

char *pc_cell_value(char *out, const struct pcollect_reading *reading,
                    const struct pcollect_detail *detail)
{
    if (reading->status == PCOLLECT_STATUS_NOT_COUNTED)
        return stpcpy(out, reading->quantity->kind == PCOLLECT_KIND_METRIC ? "-" : "not counted");
    if (!pcollect_status_has_value(reading->status))
        return stpcpy(out, pcollect_status_name(reading->status));
    if (is_time(reading->quantity))
        return pc_cell_decimal(out, reading->value / 1e6, 2);
    if (pcollect_quantity_is_integer(reading->quantity))
        return pc_format_thousands(out, pc_format_wide(out, detail->count));
    return pc_cell_decimal(out, reading->value, 2);
}

char *pc_cell_caveat(char *out, const struct pcollect_reading *reading)
{
    if (reading->status == PCOLLECT_STATUS_PARTIAL)
        return stpcpy(out, "(partial)");
    if (reading->status != PCOLLECT_STATUS_SCALED)
        return out;
    if (reading->quantity->kind == PCOLLECT_KIND_METRIC || reading->enabled_ns == 0)
        return stpcpy(out, "(scaled)");
    double share = 100 * (double)reading->running_ns / (double)reading->enabled_ns;
    if (share < 1)
        return stpcpy(out, "(<1%)");
    return stpcpy(pc_format_fixed(stpcpy(out, "("), share < 99 ? share : 99, 0), "%)");
}

static char *put_rate(char *out, double rate, int decimals)
{
    size_t length = (size_t)(pc_cell_decimal(out, rate, decimals) - out);
    size_t padding = length < PC_RATE_DIGITS ? PC_RATE_DIGITS - length : 0;
    memmove(out + padding, out, length);
    memset(out, ' ', padding);
    return stpcpy(out + padding + length, " ");
}

char *pc_cell_rate(char *out, const struct pcollect_reading *reading, uint64_t duration_ns)
{
    const struct pcollect_quantity *quantity = reading->quantity;
    if (quantity->kind != PCOLLECT_KIND_COUNTER || !pcollect_status_has_value(reading->status) ||
        reading->count == 0 || duration_ns == 0)
        return out;
    double rate = reading->value / ((double)duration_ns / 1e9);
    if (is_time(quantity))
        return stpcpy(put_rate(out, rate / 1e7, 2), "% of elapsed");
    size_t unit = strlen(quantity->unit), step = 0;
    if (unit) {
        bool plain = unit <= LONGEST_RATE_UNIT;
        for (size_t i = 0; i < unit; i++)
            plain &= quantity->unit[i] >= ' ' && quantity->unit[i] <= '~';
        return stpcpy(stpcpy(put_rate(out, rate, 2), plain ? quantity->unit : ""), "/s");
    }
    static const char prefixes[][2] = {"", "k", "M", "G", "T"};
    for (; __builtin_fabs(rate) >= 999.995 && step < 4; step++)
        rate /= 1000;
    return stpcpy(stpcpy(put_rate(out, rate, 2), prefixes[step]), "/s");
}

char *pc_cell_duration(char *out, uint64_t ns)
{
    if (ns < PC_SECOND)
        return stpcpy(pc_cell_decimal(out, (double)ns / 1e6, 2), " ms");
    return stpcpy(pc_cell_decimal(out, (double)ns / 1e9, 3), " s");
}
