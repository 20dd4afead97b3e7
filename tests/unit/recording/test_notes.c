/* Notes, from their encoding to the ledger that adds them up. */
#include "lib/recording/ledger.h"
#include "lib/recording/notes.h"
#include "tests/unit/recording/testing.h"

#include <stdio.h>

static struct pcollect_note gap_note(uint64_t number, uint64_t start, uint64_t end,
                                     const char *reason)
{
    return (struct pcollect_note){.kind = PCOLLECT_NOTE_GAP,
                                  .time_ns = end ?: start,
                                  .gap = {number, start, end, "g", reason}};
}

static void add_gap(struct pc_ledger *ledger, uint64_t number, uint64_t start, uint64_t end,
                    const char *reason)
{
    struct pcollect_note note = gap_note(number, start, end, reason);
    assert_int_equal(pc_ledger_add(ledger, &note), 0);
}

static void add_line(void *lines, const char *text)
{
    pc_buffer_printf(lines, "%s\n", text);
}

static void a_program_gets_each_kind_of_note_back(void **state)
{
    struct lone_event lone = {0};
    struct pc_buffer out = {0};
    struct pcollect_note note = gap_note(7, 100, 0, "why");
    size_t offset = 0;
    (void)state;
    pc_note_encode(&out, &note, 0);
    pc_record_loss(&out, true, 3, &(struct pc_sample_id){.id = 1});
    note = (struct pcollect_note){.kind = PCOLLECT_NOTE_COUNT, .count = {NULL, UINT64_MAX, 5}};
    pc_note_encode(&out, &note, 1);
    note = (struct pcollect_note){.kind = PCOLLECT_NOTE_CLOCK, .time_ns = 9, .wall_ns = 1009};
    pc_note_encode(&out, &note, 1);
    struct pcollect_records records = {capture_of(&lone), out.data, out.length};

    assert_int_equal(pcollect_records_next_note(&records, &offset, &note), 1);
    assert_true(note.kind == PCOLLECT_NOTE_GAP && note.gap.number == 7 &&
                note.gap.start_ns == 100 && note.gap.end_ns == 0);
    assert_string_equal(note.gap.group, "g");
    assert_string_equal(note.gap.reason, "why");
    assert_int_equal(pcollect_records_next_note(&records, &offset, &note), 1);
    assert_true(note.kind == PCOLLECT_NOTE_COUNT && note.count.event == &lone.event &&
                note.count.counted == UINT64_MAX && note.count.unsampled == 5);
    assert_int_equal(pcollect_records_next_note(&records, &offset, &note), 1);
    assert_true(note.kind == PCOLLECT_NOTE_CLOCK && note.time_ns == 9 && note.wall_ns == 1009);
    assert_int_equal(pcollect_records_next_note(&records, &offset, &note), 0);
    pc_buffer_free(&out);
}

static void a_note_that_is_cut_short_is_damage(void **state)
{
    struct lone_event lone = {0};
    struct pc_buffer out = {0};
    struct pcollect_note note = gap_note(1, 2, 3, "a reason of some length");
    (void)state;
    pc_note_encode(&out, &note, 1);
    struct perf_event_header *record = (void *)out.data;
    while ((record->size -= 8))
        assert_int_equal(pc_note_decode(capture_of(&lone), record, &note), -EBADMSG);
    pc_buffer_free(&out);
}

static void a_lasting_gap_reaches_to_the_latest_moment_until_it_ends(void **state)
{
    struct pc_ledger ledger = {0};
    (void)state;
    add_gap(&ledger, 1, 100, 0, "lasting");
    add_gap(&ledger, 2, 200, 300, "brief");
    assert_int_equal(pc_ledger_end_of(&ledger, &ledger.gaps.items[0]), 300);
    add_gap(&ledger, 1, 100, 250, "lasting");
    assert_int_equal(ledger.gaps.count, 2);
    assert_int_equal(pc_ledger_end_of(&ledger, &ledger.gaps.items[0]), 250);
    pc_ledger_free(&ledger);
}

static void endless_gaps_are_covered_in_bounded_memory(void **state)
{
    enum { GAPS = 3 * PC_MOST_KEPT_GAPS };
    struct pc_ledger ledger = {0};
    struct pc_buffer lines = {0};
    char reason[32];
    (void)state;
    for (uint64_t i = 1; i <= GAPS; i++) {
        snprintf(reason, sizeof reason, "cause %d", i % 2 ? 0 : (int)i);
        add_gap(&ledger, i, 10 * i, 10 * i + 1, reason);
    }
    assert_int_equal(ledger.gaps.count, PC_MOST_KEPT_GAPS + 1);
    assert_int_equal(ledger.gaps.items[PC_MOST_KEPT_GAPS - 2].end_ns, 10 * (GAPS - 1) + 1);
    assert_int_equal(ledger.gaps.items[PC_MOST_KEPT_GAPS].end_ns, 10 * GAPS + 1);
    pc_ledger_notices(&ledger, add_line, &lines);
    assert_non_null(strstr(pc_buffer_string(&lines), "500 gaps of"));
    assert_non_null(strstr(lines.data, "492 more gaps"));
    pc_buffer_free(&lines);
    pc_ledger_free(&ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_gets_each_kind_of_note_back),
        cmocka_unit_test(a_note_that_is_cut_short_is_damage),
        cmocka_unit_test(a_lasting_gap_reaches_to_the_latest_moment_until_it_ends),
        cmocka_unit_test(endless_gaps_are_covered_in_bounded_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
