#include "plugins/outputs/shared/rows.h"

#include "lib/base/format.h"
#include "lib/base/wide.h"

#include <errno.h>
#include <math.h>

/* Text is copied in whole blocks, so each source and the page have a block to spare at the end. */
enum { BLOCK = 32, PHRASE_SIZE = 4 * BLOCK + 2 * PC_NUMBER_SIZE, MOST_NUMBER_TEXT = 1024 };

/* The lengths of a series' parts, which follow each other in the kept text. */
struct series {
    uint32_t head, middle, details, tail;
    bool plain; /* a counter of whole numbers, with no sign, histogram or lasting reason */
};

struct phrase {
    char text[PHRASE_SIZE];
    size_t length;
};

/* Events that are read together have the same times, so most rows repeat the last one's. */
struct timing {
    uint64_t enabled_ns, running_ns;
    enum pcollect_status status;
    bool metric;
    struct phrase phrase;
};

static inline char *put(char *out, const char *text, size_t length)
{
    size_t done = 0;
    do {
        memcpy(out + done, text + done, BLOCK);
        done += BLOCK;
    } while (done < length);
    return out + length;
}

static inline char *put_word(char *out, const struct pc_word *word)
{
    memcpy(out, word, sizeof(*word));
    return out + word->length;
}

static inline char *put_amount(char *out, const struct pc_dialect *dialect, bool known,
                               bool integer, struct pcollect_wide count, double value)
{
    if (known && integer)
        return pc_format_wide(out, count);
    return known && isfinite(value) ? pc_format_double(out, value) : put_word(out, &dialect->null);
}

static void update_timing(struct timing *timing, const struct pc_dialect *dialect,
                          const struct pcollect_reading *reading, bool metric)
{
    char *out = timing->phrase.text;
    if (!metric) {
        out = pc_format_u64(put_word(out, &dialect->enabled_key), reading->enabled_ns);
        out = pc_format_u64(put_word(out, &dialect->running_key), reading->running_ns);
    }
    out = stpcpy(put_word(out, &dialect->status_key), pcollect_status_name(reading->status));
    timing->phrase.length = (size_t)(out - timing->phrase.text);
    timing->enabled_ns = reading->enabled_ns;
    timing->running_ns = reading->running_ns;
    timing->status = reading->status;
    timing->metric = metric;
}

static inline struct pcollect_wide raw_of(const struct pcollect_reading *reading)
{
    return pc_wide(reading->raw, reading->quantity->flags & PCOLLECT_QUANTITY_SIGNED);
}

static inline unsigned ending_of(const struct pcollect_reading *reading,
                                 const struct pcollect_detail *detail)
{
    if (reading->quantity->kind != PCOLLECT_KIND_COUNTER)
        return PC_NO_TOTAL;
    return pcollect_status_has_value(reading->status) || reading->total_count ? detail->total_status
                                                                              : PC_NULL_TOTAL;
}

static inline char *put_timing(char *out, const struct pc_dialect *dialect,
                               const struct pcollect_reading *reading, bool metric,
                               struct timing *timing)
{
    if (reading->enabled_ns != timing->enabled_ns || reading->running_ns != timing->running_ns ||
        reading->status != timing->status || metric != timing->metric || !timing->phrase.length)
        update_timing(timing, dialect, reading, metric);
    return put(out, timing->phrase.text, timing->phrase.length);
}

/* Nearly every row is one. */
static inline bool is_plain_row(const struct series *series, const struct pcollect_reading *reading,
                                const struct pcollect_detail *detail)
{
    return series->plain && reading->status == PCOLLECT_STATUS_OK &&
           !(detail->count.high | detail->total.high);
}

/* What put_numbers gives for a plain row. */
static inline char *put_plain_numbers(char *out, const struct pc_dialect *dialect,
                                      const struct pcollect_reading *reading,
                                      const struct pcollect_detail *detail, const char *middle,
                                      size_t middle_length, struct timing *timing)
{
    out = pc_format_u64(out, detail->count.low);
    out = pc_format_u64(put_word(out, &dialect->total_key), detail->total.low);
    out = pc_format_u64(put(out, middle, middle_length), reading->raw);
    return put_timing(out, dialect, reading, false, timing);
}

/* From the value to the status. */
static inline char *put_numbers(char *out, const struct pc_dialect *dialect,
                                const struct pcollect_reading *reading,
                                const struct pcollect_detail *detail, const char *middle,
                                size_t middle_length, struct timing *timing)
{
    enum pcollect_kind kind = reading->quantity->kind;
    bool known = pcollect_status_has_value(reading->status), metric = kind == PCOLLECT_KIND_METRIC;
    bool integer = pcollect_quantity_is_integer(reading->quantity);
    out = put_amount(out, dialect, known, integer, detail->count, reading->value);
    if (kind == PCOLLECT_KIND_COUNTER)
        out = put_amount(put_word(out, &dialect->total_key), dialect,
                         ending_of(reading, detail) != PC_NULL_TOTAL, integer, detail->total,
                         reading->total);
    out = put(out, middle, middle_length);
    if (!metric)
        out = put_amount(out, dialect, known, true, raw_of(reading), 0);
    return put_timing(out, dialect, reading, metric, timing);
}

static uint32_t render_part(pc_render_fn *part, void *context, struct pc_buffer *text,
                            const struct pcollect_counts *counts, size_t index)
{
    size_t start = text->length;
    part(context, text, counts, &counts->readings[index]);
    return (uint32_t)(text->length - start);
}

static int render(struct pc_kept_text *kept, const struct pc_dialect *dialect, void *context,
                  const struct pcollect_counts *counts)
{
    struct series *series = kept->index =
        PC_NEW(&kept->arena, struct series, counts->reading_count + 1);
    for (size_t i = 0; series && i < counts->reading_count; i++) {
        series[i].head = render_part(dialect->head, context, &kept->text, counts, i);
        series[i].middle = render_part(dialect->middle, context, &kept->text, counts, i);
        const struct pcollect_quantity *quantity = counts->readings[i].quantity;
        size_t start = kept->text.length;
        dialect->details(context, &kept->text, quantity, quantity->reason, NULL);
        series[i].details = (uint32_t)(kept->text.length - start);
        series[i].tail = render_part(dialect->tail, context, &kept->text, counts, i);
        series[i].plain =
            quantity->kind == PCOLLECT_KIND_COUNTER && !quantity->reason &&
            pcollect_quantity_is_integer(quantity) &&
            !(quantity->flags & (PCOLLECT_QUANTITY_SIGNED | PCOLLECT_QUANTITY_HISTOGRAM));
    }
    if (!series || !pc_buffer_reserve(&kept->text, BLOCK) || kept->text.failed)
        return -ENOMEM;
    kept->layout = counts->layout;
    return 0;
}

void pc_rows_put_figures(struct pc_buffer *text, const struct pcollect_histogram *histogram,
                         const char *const prefixes[PC_HISTOGRAM_FIGURES], const char *null)
{
    const uint64_t values[] = {histogram->min, histogram->max, histogram->p50, histogram->p90,
                               histogram->p99};
    pc_buffer_text(text, *prefixes++);
    pc_buffer_u64(text, histogram->count);
    pc_buffer_text(text, *prefixes++);
    pc_buffer_wide(text, histogram->sum);
    for (size_t i = 0; i < PC_COUNT(values); i++) {
        pc_buffer_text(text, *prefixes++);
        if (histogram->count)
            pc_buffer_bits(text, values[i], histogram->is_signed);
        else
            pc_buffer_text(text, null);
    }
}

void pc_rows_put_buckets(struct pc_buffer *text, const struct pcollect_histogram *histogram)
{
    pc_buffer_char(text, '[');
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        pc_buffer_text(text, i ? ",[" : "[");
        pc_buffer_bits(text, histogram->buckets[i].upper_bound, histogram->is_signed);
        pc_buffer_char(text, ',');
        pc_buffer_u64(text, histogram->buckets[i].count);
        pc_buffer_char(text, ']');
    }
    pc_buffer_char(text, ']');
}

static int put_rows(struct pc_sheet *sheet, struct pc_kept_text *kept,
                    const struct pc_dialect *dialect, void *context,
                    const struct pcollect_counts *counts)
{
    if (!kept->layout && render(kept, dialect, context, counts) < 0)
        return -ENOMEM;
    struct timing timing = {0};
    struct phrase time = {0};
    char *end = pc_format_seconds(put_word(time.text, &dialect->time_key), counts->time_ns, 6);
    if (counts->repetition)
        end = pc_format_u64(put_word(end, &dialect->run_key), counts->repetition->run);
    time.length = (size_t)(end - time.text);
    const struct series *series = kept->index;
    const char *text = kept->text.data;
    for (size_t i = 0; i < counts->reading_count; i++) {
        struct series own = series[i];
        const struct pcollect_reading *reading = &counts->readings[i];
        const struct pcollect_detail *detail = counts->details[i];
        size_t rest = (size_t)own.details + own.tail, constant = rest + own.head + own.middle;
        char *out = pc_buffer_reserve(&sheet->page, constant + MOST_NUMBER_TEXT);
        if (!out)
            break;
        out = put(put(out, time.text, time.length), text, own.head);
        bool plain = is_plain_row(&own, reading, detail);
        out = plain ? put_plain_numbers(out, dialect, reading, detail, text + own.head, own.middle,
                                        &timing)
                    : put_numbers(out, dialect, reading, detail, text + own.head, own.middle,
                                  &timing);
        if (!plain && (detail->histogram || detail->reason != reading->quantity->reason)) {
            sheet->page.length = (size_t)(out - sheet->page.data);
            dialect->details(context, &sheet->page, reading->quantity, detail->reason,
                             pcollect_status_has_value(reading->status) ? detail->histogram : NULL);
            rest = own.tail;
            if (!(out = pc_buffer_reserve(&sheet->page, rest + MOST_NUMBER_TEXT)))
                break;
        }
        text += constant;
        out =
            put_word(put(out, text - rest, rest),
                     &dialect->endings[plain ? detail->total_status : ending_of(reading, detail)]);
        sheet->page.length = (size_t)(out - sheet->page.data);
        pc_sheet_end_row(sheet);
    }
    return 0;
}

int pc_rows_write(struct pc_sheet *sheet, const struct pc_dialect *dialect, void *context,
                  struct pc_run_times *times, const struct pcollect_counts *counts)
{
    struct pc_kept_text *kept = pc_sheet_kept(sheet, counts);
    if (!kept || put_rows(sheet, kept, dialect, context, counts) < 0)
        return -ENOMEM;
    if (counts->last)
        pc_sheet_forget(sheet, kept);
    if ((counts = pc_run_times_after(times, counts))) {
        struct pc_kept_text once = {0};
        sheet->page.failed |= put_rows(sheet, &once, dialect, context, counts) < 0;
        pc_buffer_free(&once.text);
        pc_arena_free(&once.arena);
    }
    return pc_sheet_finish(sheet);
}
