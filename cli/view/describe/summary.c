/* How many samples each event has, how many it lost and what it counted, and the gaps. */
#include "cli/view/describe/describe.h"
#include "cli/view/text/columns.h"
#include "lib/base/dump_label.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/format.h"
#include "lib/recording/sample_json.h"
#include "lib/recording/tally.h"

enum { NUMBER_WIDTH = 14 };

struct summary {
    const struct pcollect_capture *capture;
    const char *damage;
    struct pc_tally tally;
};

static int add_records(struct summary *summary, const struct pcollect_records *records)
{
    const struct perf_event_header *record;
    union pc_decoded decoded;
    for (size_t offset = 0; (record = pc_record_next(records, &offset));)
        if (pc_tally_record(&summary->tally, records->capture, record, &decoded) == -ENOMEM)
            return -ENOMEM;
    return 0;
}

static void put_json_gaps(struct pc_buffer *text, const struct pc_ledger *ledger)
{
    pc_buffer_text(text, ",\"gaps\":[");
    for (size_t i = 0; i < ledger->gaps.count; i++) {
        const struct pc_kept_gap *gap = &ledger->gaps.items[i];
        uint64_t end_shift = gap->end_ns ? gap->end_shift : ledger->wall_shift;
        pc_buffer_text(text, i ? ",{" : "{");
        pc_put_gap_members(text, gap->start_ns + gap->start_shift,
                           pc_ledger_end_of(ledger, gap) + end_shift, gap->group, gap->reason);
        pc_buffer_char(text, '}');
    }
    pc_buffer_char(text, ']');
}

static void put_json_count(struct pc_buffer *text, const struct pc_kept_count *count)
{
    pc_buffer_text(text, ",\"count\":");
    if (count)
        pc_buffer_u64(text, count->counted);
    else
        pc_buffer_text(text, "null");
    if (count && pc_count_falls_short(count))
        pc_buffer_printf(text, ",\"unsampled\":%llu", (unsigned long long)count->unsampled);
}

static void put_json(struct pc_buffer *text, const struct summary *summary)
{
    const struct pcollect_capture *capture = summary->capture;
    pc_buffer_printf(text, "{\"complete\":%s", summary->damage ? "false" : "true");
    pc_json_member(text, "reason", summary->damage);
    pc_json_member(text, PC_DUMP_LABEL, pc_dump_cause(capture->labels, capture->label_count));
    if (summary->tally.lost_sideband)
        pc_buffer_printf(text, ",\"lost_other\":%llu",
                         (unsigned long long)summary->tally.lost_sideband);
    put_json_gaps(text, &summary->tally.ledger);
    pc_buffer_text(text, ",\"events\":[");
    for (size_t i = 0; i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        struct pc_event_tally sums = pc_tally_of(&summary->tally, event);
        pc_buffer_text(text, i ? ",{\"name\":" : "{\"name\":");
        pc_escape_json(text, event->name);
        pc_json_member(text, "group", event->group);
        pc_json_member(text, "leader",
                       event->leader->member_count > 1 ? event->leader->name : NULL);
        pc_buffer_printf(text, ",\"samples\":%llu,\"lost\":%llu,\"throttled\":%llu,\"period\":%llu",
                         (unsigned long long)sums.samples,
                         (unsigned long long)pc_tally_lost(&summary->tally, event),
                         (unsigned long long)sums.throttles, (unsigned long long)sums.period);
        put_json_count(text, pc_ledger_count_of(&summary->tally.ledger, event));
        pc_buffer_char(text, '}');
    }
    pc_buffer_text(text, "]}\n");
}

static void put_count(struct pc_buffer *text, uint64_t count)
{
    pc_put_count(text, count, NUMBER_WIDTH);
    pc_buffer_char(text, ' ');
}

static void put_table(struct pc_buffer *text, const struct summary *summary)
{
    pc_buffer_printf(text, "%*s %*s %*s  event (group)\n", NUMBER_WIDTH, "samples", NUMBER_WIDTH,
                     "lost", NUMBER_WIDTH, "throttled");
    for (size_t i = 0; i < summary->capture->event_count; i++) {
        const struct pcollect_capture_event *event = summary->capture->events[i];
        struct pc_event_tally sums = pc_tally_of(&summary->tally, event);
        put_count(text, sums.samples);
        put_count(text, pc_tally_lost(&summary->tally, event));
        put_count(text, sums.throttles);
        pc_buffer_text(text, event->member_count ? " " : "   ");
        pc_escape_terminal(text, event->name);
        pc_buffer_text(text, " (");
        pc_escape_terminal(text, event->group);
        pc_buffer_text(text, ")\n");
    }
    pc_put_dump_line(text, summary->capture);
    pc_ledger_notices(&summary->tally.ledger, pc_put_notice_line, text);
    if (summary->tally.lost_sideband)
        pc_buffer_printf(text, "%llu records of maps and process names were lost.\n",
                         (unsigned long long)summary->tally.lost_sideband);
    if (summary->tally.damaged)
        pc_buffer_printf(text, "%llu records are damaged.\n",
                         (unsigned long long)summary->tally.damaged);
}

int pc_print_summary(struct pc_inputs *inputs, bool json, FILE *file, struct pcollect_error *error)
{
    struct summary summary = {.capture = pc_inputs_capture(inputs)};
    struct pcollect_records records;
    struct pc_buffer text = {0};
    int result;
    pc_ledger_anchor(&summary.tally.ledger, summary.capture);
    while ((result = pc_inputs_next(inputs, &records, error)) > 0 &&
           (result = add_records(&summary, &records)) == 0)
        continue;
    summary.damage = inputs->state.damage
                         ?: summary.tally.damaged ? "some of its records are damaged"
                                                  : NULL;
    if (result == 0) {
        (json ? put_json : put_table)(&text, &summary);
        result = pc_print_text(&text, file, error);
    }
    pc_tally_free(&summary.tally);
    return result == -ENOMEM ? pc_no_memory(error) : result;
}
