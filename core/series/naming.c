/*
 * The labels of cgroups' rows. They are chosen once, before a row is first shown, because to a
 * time-series database other labels are another series. A kubelet names a container only after it
 * has started, so its row is withheld until then, and what it counts meanwhile is carried over.
 */
#include "core/series/internal.h"
#include "core/target/hierarchy.h"
#include "lib/base/clock.h"
#include "lib/containers/labels.h"
#include "lib/containers/pause.h"

#include <errno.h>
#include <stdlib.h>

#define LONGEST_WAIT_NS (30 * PC_SECOND)

static int keep_labels(struct pc_row *row, const struct pcollect_label *labels, size_t count)
{
    struct pcollect_label *kept = PC_NEW(&row->arena, struct pcollect_label, count);
    if (!kept)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        kept[i] =
            (struct pcollect_label){labels[i].name, pc_arena_strdup(&row->arena, labels[i].value)};
        if (!kept[i].value)
            return -ENOMEM;
    }
    row->scope.labels = kept;
    row->scope.label_count = count;
    row->naming = PC_ROW_NAMED;
    return 0;
}

static enum pc_pause is_pause(struct pc_series_table *table, const struct pc_row *row)
{
    struct pc_hierarchy hierarchy;
    if (!table->cgroup_root && pc_hierarchy_find(&hierarchy, table->plan, NULL) == 0)
        table->cgroup_root = strdup(hierarchy.root);
    return table->cgroup_root ? pc_cgroup_is_pause(&table->plan->context->kubelet,
                                                   table->cgroup_root, row->scope.cgroup)
                              : PC_PAUSE_NO;
}

static bool may_wait(struct pc_row *row)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    row->awaits_since_ns = row->awaits_since_ns ?: now_ns;
    return now_ns - row->awaits_since_ns < LONGEST_WAIT_NS;
}

static int name_row(struct pc_series_table *table, struct pc_row *row, bool last)
{
    struct pc_kubelet *kubelet = &table->plan->context->kubelet;
    struct pc_cgroup_labels labels;
    bool complete = pc_cgroup_labels(kubelet, row->scope.cgroup, &labels);
    if (labels.values[PC_LABEL_CONTAINER][0])
        return keep_labels(row, labels.items, labels.count);
    if (row->naming == PC_ROW_LEFT_OUT)
        return 0;
    enum pc_pause pause =
        labels.values[PC_LABEL_CONTAINER_ID][0] ? is_pause(table, row) : PC_PAUSE_NO;
    bool leaves_out = pause != PC_PAUSE_NO && table->plan->settings->only_containers;
    complete |= pause == PC_PAUSE_YES && (leaves_out || labels.values[PC_LABEL_POD][0]);
    if (!complete && !last && !kubelet->problem && may_wait(row))
        return 0;
    if (leaves_out) {
        row->naming = PC_ROW_LEFT_OUT;
        return 0;
    }
    if (pause != PC_PAUSE_NO)
        pc_cgroup_labels_drop(&labels, PC_LABEL_CONTAINER_ID);
    return keep_labels(row, labels.items, labels.count);
}

int pc_rows_name(struct pc_series_table *table, bool last)
{
    /* A row that is new, or has returned, has undone the layout. */
    if (!(table->plan->per & PCOLLECT_PER_CGROUP) || (table->layout && !table->has_withheld_rows))
        return 0;
    uint64_t revision = pc_kubelet_refresh(&table->plan->context->kubelet);
    for (size_t i = 0; i < table->rows.count; i++) {
        struct pc_row *row = table->rows.items[i];
        if (row->naming == PC_ROW_NAMED || row->dormant_since ||
            (row->naming == PC_ROW_LEFT_OUT && revision == table->names_revision))
            continue;
        if (name_row(table, row, last) < 0)
            return -ENOMEM;
        if (row->naming == PC_ROW_NAMED)
            table->layout = 0;
    }
    table->names_revision = revision;
    table->has_withheld_rows = false;
    return 0;
}

static void add_counted(struct pc_series *to, const struct pc_series *from)
{
    pc_wide_add(&to->count, from->count);
    to->raw += from->raw;
    to->enabled_ns += from->enabled_ns;
    to->running_ns += from->running_ns;
    pc_mark(&to->marks, from->marks.seen, from->marks.reason);
}

/* It is kept apart, since methods scale what a series holds as the count of one interval. */
static void carry(struct pc_row *row, struct pc_series *to, const struct pc_series *from)
{
    if (to->carried || (to->carried = PC_NEW(&row->arena, struct pc_series, 1)))
        add_counted(to->carried, from);
    else
        to->detail.total_status = PCOLLECT_STATUS_PARTIAL;
}

void pc_row_withhold(struct pc_series_table *table, struct pc_row *row, uint64_t duration_ns)
{
    for (size_t i = 0; i < table->plan->quantities.count; i++) {
        struct pc_series *series = row->series[i];
        if (!series)
            continue;
        pc_mark(&series->marks, table->accounts[i].marks.seen, table->accounts[i].marks.reason);
        if (table->findings->quantities[i].shown.kind == PCOLLECT_KIND_COUNTER)
            carry(row, series, series);
        pc_series_empty(series);
    }
    row->withheld_ns += duration_ns;
    table->has_withheld_rows = true;
}

uint64_t pc_row_catch_up(const struct pc_series_table *table, struct pc_row *row)
{
    uint64_t withheld_ns = row->withheld_ns;
    for (size_t i = 0; i < table->plan->quantities.count; i++) {
        struct pc_series *series = row->series[i];
        if (series && series->carried) {
            add_counted(series, series->carried);
            series->carried = NULL;
        }
    }
    row->withheld_ns = 0;
    return withheld_ns;
}

int pc_row_continue_naming(struct pc_row *row, const struct pc_row *old)
{
    row->withheld_ns = old->withheld_ns;
    row->awaits_since_ns = old->awaits_since_ns;
    row->has_ended = old->has_ended;
    return old->naming == PC_ROW_NAMED && row->naming != PC_ROW_NAMED
               ? keep_labels(row, old->scope.labels, old->scope.label_count)
               : 0;
}

int pc_series_continue_carried(struct pc_row *row, struct pc_series *series,
                               const struct pc_series *earlier)
{
    if (!earlier->carried)
        return 0;
    struct pc_series carried = *earlier->carried;
    /* The old reason ends with its table. */
    carried.marks.reason = carried.marks.reason ? "a reload replaced the group's events" : NULL;
    series->fed = true;
    carry(row, series, &carried);
    if (!series->histograms)
        return 0;
    return pc_histogram_merge(&series->histograms->current,
                              pc_histogram_finish(&earlier->histograms->current));
}
