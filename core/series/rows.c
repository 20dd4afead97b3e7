/* Which rows and series there are: making them, bounding them, and letting them go. */
#include "core/series/internal.h"
#include "lib/containers/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A cgroup that returns goes on from its old total, if it is among this many that left last. */
    REMEMBERED_ROWS = 4096,
    /* Few containers return, and then soon. Those of pods come back under a new id. */
    REMEMBERED_CONTAINER_ROWS = 256,
    FOLDED_KEY_BITS = 1 << 20,
    TASK_KEYS = PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS
};

int pc_series_init(struct pc_series_table *table, const struct pc_findings *findings)
{
    *table = (struct pc_series_table){.plan = findings->plan, .findings = findings};
    size_t count = findings->description.quantity_count + 1;
    table->accounts = calloc(count, sizeof(*table->accounts));
    table->gaps = calloc(count, sizeof(*table->gaps));
    table->values = calloc(count, sizeof(*table->values));
    return table->accounts && table->gaps && table->values ? 0 : -ENOMEM;
}

static void free_row(const struct pc_series_table *table, struct pc_row *row)
{
    for (size_t i = 0; i < table->plan->quantities.count; i++) {
        struct pc_series_histograms *histograms =
            row->series[i] ? row->series[i]->histograms : NULL;
        if (!histograms)
            continue;
        pc_histogram_free(&histograms->current);
        pc_histogram_free(&histograms->delivered);
        pc_histogram_free(&histograms->total);
    }
    struct pc_arena arena = row->arena;
    pc_arena_free(&arena);
}

void pc_series_free(struct pc_series_table *table)
{
    for (size_t i = 0; i < table->rows.count; i++)
        free_row(table, table->rows.items[i]);
    free(table->rows.items);
    free(table->readings.items);
    free(table->shown.items);
    free(table->shown_metrics.items);
    free(table->details.items);
    free(table->accounts);
    free(table->gaps);
    free(table->values);
    free(table->folded_keys);
    free(table->cgroup_root);
    pc_map_free(&table->by_key);
    pc_map_free(&table->ended);
    pc_arena_free(&table->ended_keys);
    pc_buffer_free(&table->key);
}

static int place_scope(struct pc_topology *topology, int cpu, struct pcollect_scope *scope)
{
    const struct {
        unsigned key;
        enum pc_level level;
        int *id;
    } levels[] = {
        {PCOLLECT_PER_CORE, PC_LEVEL_CORE, &scope->core},
        {PCOLLECT_PER_DIE, PC_LEVEL_DIE, &scope->die},
        {PCOLLECT_PER_PACKAGE, PC_LEVEL_PACKAGE, &scope->package},
        {PCOLLECT_PER_NODE, PC_LEVEL_NODE, &scope->node},
    };
    for (size_t i = 0; i < PC_COUNT(levels); i++)
        if ((scope->keys & levels[i].key) &&
            (*levels[i].id = pc_topology_id(topology, cpu, levels[i].level)) < 0)
            return *levels[i].id;
    scope->cpu = scope->keys & PCOLLECT_PER_CPU ? cpu : 0;
    return 0;
}

static int scope_of(const struct pc_series_table *table, const struct pc_origin *origin,
                    const struct pc_quantity *quantity, struct pcollect_scope *scope)
{
    unsigned known =
        (origin->pmu ? PCOLLECT_PER_PMU : 0) | (origin->thread > 0 ? PCOLLECT_PER_THREAD : 0) |
        (origin->process > 0 ? PCOLLECT_PER_PROCESS : 0) | (origin->comm ? PCOLLECT_PER_COMM : 0) |
        (origin->cgroup ? PCOLLECT_PER_CGROUP : 0) | (origin->cpu >= 0 ? PC_PER_PLACE : 0);
    unsigned keys = table->plan->per & known & ~(quantity->per_core ? PCOLLECT_PER_CPU : 0u);
    /* The idle task, and tasks of another pid namespace, have a name but no number. */
    if (origin->comm && (table->plan->per & TASK_KEYS) && !(keys & TASK_KEYS))
        keys |= PCOLLECT_PER_COMM;
    *scope = (struct pcollect_scope){
        .keys = keys,
        .pmu = keys & PCOLLECT_PER_PMU ? origin->pmu : NULL,
        .cgroup = keys & PCOLLECT_PER_CGROUP ? origin->cgroup : NULL,
        .comm = keys & (PCOLLECT_PER_COMM | TASK_KEYS) ? origin->comm : NULL,
        .thread = keys & PCOLLECT_PER_THREAD ? origin->thread : 0,
        .process = keys & PCOLLECT_PER_PROCESS ? origin->process : 0,
    };
    return keys & PC_PER_PLACE ? place_scope(&table->plan->context->topology, origin->cpu, scope)
                               : 0;
}

static bool keep_text(struct pc_row *row, const char **text)
{
    return !*text || (*text = pc_arena_strdup(&row->arena, *text));
}

static int own_texts(struct pc_row *row)
{
    struct pcollect_scope *scope = &row->scope;
    struct pcollect_key *by = NULL;
    if (scope->by_count &&
        !(by = pc_arena_copy(&row->arena, scope->by, scope->by_count * sizeof(*by))))
        return -ENOMEM;
    scope->by = by;
    for (size_t i = 0; i < scope->by_count; i++)
        if (!keep_text(row, &by[i].name) || !keep_text(row, &by[i].text))
            return -ENOMEM;
    if (!keep_text(row, &scope->pmu) || !keep_text(row, &scope->cgroup) ||
        !keep_text(row, &scope->comm))
        return -ENOMEM;
    /* Unless the name is a key, it is only the latest of a task that may be renamed. */
    if ((scope->keys & TASK_KEYS) && !(scope->keys & PCOLLECT_PER_COMM) && !scope->other) {
        snprintf(row->comm, sizeof(row->comm), "%s", scope->comm ?: "");
        scope->comm = row->comm;
    }
    if (!scope->cgroup || scope->other)
        return 0;
    struct pc_cgroup_owner owner = pc_cgroup_owner_of(scope->cgroup);
    row->naming = PC_ROW_AWAITS_NAMES;
    row->in_container = owner.container_id.length > 0;
    row->in_pod = owner.container_in_pod;
    return 0;
}

/* With the key that is in the table's buffer. */
static struct pc_row *add_row(struct pc_series_table *table, const struct pcollect_scope *scope)
{
    struct pc_arena arena = {0};
    struct pc_row *row =
        pc_arena_alloc(&arena, 1, sizeof(*row) + table->plan->quantities.count * sizeof(void *));
    if (!row)
        return NULL;
    row->arena = arena;
    row->scope = *scope;
    row->key_length = table->key.length;
    row->key = pc_arena_copy(&row->arena, table->key.data, row->key_length);
    if (!row->key || own_texts(row) < 0 || PC_RESERVE(&table->rows, table->rows.count + 1) < 0 ||
        pc_map_put(&table->by_key, row->key, row->key_length, row) < 0) {
        free_row(table, row);
        return NULL;
    }
    table->rows.items[table->rows.count++] = row;
    table->layout = 0;
    return row;
}

static void put_text(struct pc_buffer *key, const char *text)
{
    pc_buffer_append(key, text ?: "", text ? strlen(text) + 1 : 1);
}

static bool make_key(struct pc_buffer *key, const struct pcollect_scope *scope)
{
    const int numbers[] = {(int)scope->keys, scope->other, scope->cpu,    scope->core,   scope->die,
                           scope->package,   scope->node,  scope->thread, scope->process};
    key->length = 0;
    key->failed = false;
    pc_buffer_append(key, numbers, sizeof(numbers));
    put_text(key, scope->pmu);
    put_text(key, scope->cgroup);
    put_text(key, scope->keys & PCOLLECT_PER_COMM ? scope->comm : NULL);
    for (size_t i = 0; i < scope->by_count; i++) {
        const struct pcollect_key *by = &scope->by[i];
        struct pcollect_wide number = pc_wide(by->number, by->is_signed);
        put_text(key, by->name);
        pc_buffer_text(key, by->text ? "t" : "n");
        if (by->text)
            put_text(key, by->text);
        else
            pc_buffer_append(key, &number, sizeof(number));
    }
    return !key->failed;
}

struct pc_row *pc_row_for(struct pc_series_table *table, const struct pcollect_scope *scope)
{
    if (!make_key(&table->key, scope))
        return NULL;
    return pc_map_get(&table->by_key, table->key.data, table->key.length) ?: add_row(table, scope);
}

struct pc_series *pc_row_series(struct pc_series_table *table, struct pc_row *row, size_t quantity)
{
    unsigned flags = table->findings->description.quantities[quantity]->flags;
    struct pc_series *series = row->series[quantity];
    if (series || !(series = PC_NEW(&row->arena, struct pc_series, 1)))
        return series;
    if (flags & PCOLLECT_QUANTITY_HISTOGRAM) {
        struct pc_histogram empty = {.summary.is_signed = flags & PCOLLECT_QUANTITY_SIGNED};
        struct pc_series_histograms all = {empty, empty, empty};
        if (!(series->histograms = pc_arena_copy(&row->arena, &all, sizeof(all))))
            return NULL;
    }
    series->quantity = quantity;
    series->detail.total_status = table->accounts[quantity].total_status;
    return row->series[quantity] = series;
}

bool pc_row_suits(const struct pc_row *row, const struct pcollect_quantity *quantity)
{
    if (row->scope.by_count != quantity->by_count)
        return false;
    for (size_t i = 0; i < quantity->by_count; i++)
        if (strcmp(row->scope.by[i].name, quantity->by[i]) != 0)
            return false;
    return true;
}

static size_t count_found(const struct pc_series_table *table, const struct pc_row *row)
{
    size_t count = 0;
    for (size_t i = 0; row->found && i < table->plan->quantities.count; i++)
        count += row->series[i] && row->series[i]->found;
    return count;
}

/* From now on the series is reported. */
static struct pc_series *feed(struct pc_series_table *table, struct pc_row *row, size_t quantity)
{
    struct pc_series *series = pc_row_series(table, row, quantity);
    if (!series)
        return NULL;
    if (!series->fed || row->dormant_since)
        table->layout = 0;
    if (row->dormant_since)
        table->found_count += count_found(table, row);
    series->fed = true;
    row->dormant_since = 0;
    return series;
}

int pc_series_row(struct pc_series_table *table, const struct pc_origin *origin,
                  const struct pc_quantity *quantity, struct pc_row **row)
{
    struct pcollect_scope scope;
    int result = scope_of(table, origin, quantity, &scope);
    if (result < 0)
        return result;
    *row = pc_row_for(table, &scope);
    return *row ? 0 : -ENOMEM;
}

struct pc_series *pc_series_hold(struct pc_series_table *table, struct pc_row *row,
                                 const struct pc_quantity *quantity)
{
    struct pc_series *series = feed(table, row, quantity->index);
    row->holders += series != NULL;
    return series;
}

void pc_series_release(struct pc_series_table *table, struct pc_row *row)
{
    if (--row->holders == 0)
        table->has_unheld_rows = true;
}

void pc_row_rename(struct pc_series_table *table, struct pc_row *row, const char *comm)
{
    if (row->scope.comm != row->comm || strncmp(row->comm, comm, sizeof(row->comm) - 1) == 0)
        return;
    snprintf(row->comm, sizeof(row->comm), "%s", comm);
    table->layout = 0;
}

/* ---- Series that are found ---- */

/* The keys by which a scope's thread, process and cgroup are in table->ended. */
struct owners {
    int thread[2], process[2];
    struct {
        const void *key;
        size_t length;
    } all[3];
    size_t count;
};

static void list_owners(struct owners *owners, pid_t thread, pid_t process, const char *cgroup)
{
    *owners = (struct owners){.thread = {PCOLLECT_PER_THREAD, thread},
                              .process = {PCOLLECT_PER_PROCESS, process}};
    const void *keys[] = {thread > 0 ? owners->thread : NULL, process > 0 ? owners->process : NULL,
                          cgroup};
    for (size_t i = 0; i < PC_COUNT(keys); i++) {
        owners->all[owners->count].key = keys[i];
        owners->all[owners->count].length =
            keys[i] && keys[i] == cgroup ? strlen(cgroup) : sizeof(owners->thread);
        owners->count += keys[i] != NULL;
    }
}

void pc_series_end(struct pc_series_table *table, const struct pc_origin *origin)
{
    unsigned per = table->plan->per;
    struct owners owners;
    list_owners(&owners, per & PCOLLECT_PER_THREAD ? origin->thread : 0,
                per & PCOLLECT_PER_PROCESS ? origin->process : 0,
                per & PCOLLECT_PER_CGROUP ? origin->cgroup : NULL);
    /* With one total at the end, no row goes before that. Without memory, the rows merely stay. */
    for (size_t i = 0; table->plan->interval_ns && i < owners.count; i++) {
        void *key = pc_arena_copy(&table->ended_keys, owners.all[i].key, owners.all[i].length);
        if (key)
            pc_map_put(&table->ended, key, owners.all[i].length, key);
    }
}

static bool has_ended(const struct pc_series_table *table, const struct pcollect_scope *scope)
{
    struct owners owners;
    list_owners(&owners, scope->thread, scope->process, scope->cgroup);
    for (size_t i = 0; i < owners.count; i++)
        if (pc_map_get(&table->ended, owners.all[i].key, owners.all[i].length))
            return true;
    return false;
}

static void cancel_end(struct pc_series_table *table, const struct pcollect_scope *scope)
{
    struct owners owners;
    list_owners(&owners, scope->thread, scope->process, scope->cgroup);
    for (size_t i = 0; i < owners.count; i++)
        pc_map_remove(&table->ended, owners.all[i].key, owners.all[i].length);
}

/* Of the key that is in the table's buffer. */
static size_t folded_bit(const struct pc_series_table *table, const struct pc_quantity *quantity)
{
    return (pc_hash(table->key.data, table->key.length) + quantity->index) % FOLDED_KEY_BITS;
}

static struct pc_row *other_row(struct pc_series_table *table, const struct pc_quantity *quantity)
{
    unsigned keys = table->plan->per;
    struct pcollect_key by[PC_MOST_KEYS];
    struct pcollect_scope scope = {
        .keys = keys,
        .cpu = -1,
        .core = -1,
        .die = -1,
        .package = -1,
        .node = -1,
        .thread = -1,
        .process = -1,
        .pmu = keys & PCOLLECT_PER_PMU ? PCOLLECT_OTHER : NULL,
        .comm = keys & (PCOLLECT_PER_COMM | TASK_KEYS) ? PCOLLECT_OTHER : NULL,
        .cgroup = keys & PCOLLECT_PER_CGROUP ? PCOLLECT_OTHER : NULL,
        .by = by,
        .by_count = quantity->planned.by_count,
        .other = true,
    };
    size_t bit = folded_bit(table, quantity);
    if (!table->folded_keys && !(table->folded_keys = calloc(1, FOLDED_KEY_BITS / 8)))
        return NULL;
    table->folded_keys[bit / 8] |= (uint8_t)(1 << bit % 8);
    for (size_t i = 0; i < scope.by_count; i++)
        by[i] = (struct pcollect_key){.name = quantity->planned.by[i], .text = PCOLLECT_OTHER};
    return pc_row_for(table, &scope);
}

/* *row is the one with the key that is in the table's buffer, or NULL if there is none yet. */
static struct pc_series *add_found(struct pc_series_table *table,
                                   const struct pcollect_scope *scope,
                                   const struct pc_quantity *quantity, struct pc_row **row)
{
    size_t bit = folded_bit(table, quantity);
    bool full = table->found_count >= table->plan->max_series;
    *row = full ? other_row(table, quantity) : *row ?: add_row(table, scope);
    struct pc_series *series = *row ? feed(table, *row, quantity->index) : NULL;
    if (!series)
        return NULL;
    (*row)->found = true;
    if (full || series->found)
        return series;
    series->found = true;
    table->found_count++;
    /* Room has been freed since, and what it had counted by then is in (other). */
    if (table->folded_keys && (table->folded_keys[bit / 8] >> bit % 8 & 1))
        series->detail.total_status = PCOLLECT_STATUS_PARTIAL;
    return series;
}

struct pc_series *pc_series_find(struct pc_series_table *table, const struct pc_origin *origin,
                                 const struct pc_quantity *quantity, struct pc_row **found_row)
{
    struct pcollect_scope scope;
    struct pc_series *series = NULL;
    struct pc_row *row = NULL;
    int result = scope_of(table, origin, quantity, &scope);
    scope.by = origin->by;
    scope.by_count = quantity->planned.by_count;
    if (result == 0 && make_key(&table->key, &scope)) {
        row = pc_map_get(&table->by_key, table->key.data, table->key.length);
        series = row && !row->dormant_since ? row->series[quantity->index] : NULL;
        if (!series || !series->found)
            series = add_found(table, &scope, quantity, &row);
    }
    if (!series) {
        pc_mark(pc_series_marks_of(table, quantity), PC_SEEN_GAP,
                result < 0 ? "the place of a CPU could not be read" : "memory ran out");
        return NULL;
    }
    if (table->ended.count)
        cancel_end(table, &scope);
    if (origin->comm)
        pc_row_rename(table, row, origin->comm);
    if (found_row)
        *found_row = row;
    return series;
}

/* ---- Letting rows go ---- */

static bool is_over(const struct pc_series_table *table, const struct pc_row *row)
{
    if (row->holders)
        return false;
    if (row->has_ended)
        return true;
    if (row->found)
        return table->ended.count && has_ended(table, &row->scope);
    return row->scope.cgroup || (row->scope.keys & TASK_KEYS);
}

void pc_rows_retire(struct pc_series_table *table)
{
    if (!table->has_unheld_rows && !table->ended_keys.blocks)
        return;
    table->has_unheld_rows = false;
    for (size_t i = 0; i < table->reported_rows; i++) {
        struct pc_row *row = table->rows.items[i];
        if (!is_over(table, row))
            continue;
        /* It still has its counts to report. */
        row->has_ended = row->naming == PC_ROW_AWAITS_NAMES;
        table->has_unheld_rows |= row->has_ended;
        if (row->has_ended)
            continue;
        row->dormant_since = table->intervals + 1;
        table->found_count -= count_found(table, row);
        table->layout = 0;
        table->removals++;
    }
    pc_map_free(&table->ended);
    pc_arena_free(&table->ended_keys);
}

static int compare_numbers(long long a, long long b)
{
    return (a > b) - (a < b);
}

static int compare_keys(const struct pcollect_key *a, const struct pcollect_key *b)
{
    struct pcollect_wide one = pc_wide(a->number, a->is_signed),
                         other = pc_wide(b->number, b->is_signed);
    int order = strcmp(a->name, b->name) ?: compare_numbers(!b->text, !a->text);
    if (order || a->text)
        return order ?: strverscmp(a->text, b->text);
    return compare_numbers(one.high, other.high) ?: (one.low > other.low) - (one.low < other.low);
}

static int compare_scopes(const struct pcollect_scope *a, const struct pcollect_scope *b)
{
    const int numbers[][2] = {{a->process, b->process}, {a->thread, b->thread}, {a->cpu, b->cpu},
                              {a->package, b->package}, {a->node, b->node},     {a->die, b->die},
                              {a->core, b->core}};
    int order = compare_numbers(a->other, b->other) ?: compare_numbers(b->keys, a->keys);
    order = order ?: strverscmp(a->cgroup ?: "", b->cgroup ?: "");
    if (order == 0 && (a->keys & PCOLLECT_PER_COMM))
        order = strverscmp(a->comm, b->comm);
    for (size_t i = 0; order == 0 && i < PC_COUNT(numbers); i++)
        order = compare_numbers(numbers[i][0], numbers[i][1]);
    order = order ?: strverscmp(a->pmu ?: "", b->pmu ?: "");
    for (size_t i = 0; order == 0 && i < a->by_count && i < b->by_count; i++)
        order = compare_keys(&a->by[i], &b->by[i]);
    return order ?: compare_numbers((long long)a->by_count, (long long)b->by_count);
}

/* Reported rows in the order of their scopes, then dormant ones, the longest gone last. */
static int compare_rows(const void *left, const void *right)
{
    const struct pc_row *a = *(struct pc_row *const *)left, *b = *(struct pc_row *const *)right;
    if (a->dormant_since || b->dormant_since)
        return compare_numbers(!b->dormant_since, !a->dormant_since)
                   ?: compare_numbers((long long)b->dormant_since, (long long)a->dormant_since);
    return compare_scopes(&a->scope, &b->scope);
}

/* Of a dormant row, given how many others are remembered, and how many of those are containers'. */
static bool is_worth_remembering(const struct pc_row *row, size_t others, size_t containers)
{
    /* A task that gets the number of one that has ended starts from 0. */
    return !(row->scope.keys & TASK_KEYS) && !row->in_pod && others < REMEMBERED_ROWS &&
           (!row->in_container || containers < REMEMBERED_CONTAINER_ROWS);
}

void pc_rows_sort(struct pc_series_table *table)
{
    size_t kept = 0, containers = 0;
    if (table->rows.count)
        qsort(table->rows.items, table->rows.count, sizeof(struct pc_row *), compare_rows);
    table->reported_rows = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        struct pc_row *row = table->rows.items[i];
        table->reported_rows += !row->dormant_since;
        if (row->dormant_since &&
            !is_worth_remembering(row, kept - table->reported_rows, containers)) {
            pc_map_remove(&table->by_key, row->key, row->key_length);
            free_row(table, row);
        } else {
            containers += row->dormant_since && row->in_container;
            table->rows.items[kept++] = row;
        }
    }
    table->rows.count = kept;
}

/* ---- Reloads ---- */

static int continue_row(struct pc_series_table *table, const struct pc_row *old,
                        const size_t *namesakes)
{
    struct pc_row *row = NULL;
    for (size_t i = 0; i < table->plan->quantities.count; i++) {
        const struct pc_series *earlier = namesakes[i] ? old->series[namesakes[i] - 1] : NULL;
        if (!earlier || !earlier->fed ||
            !pc_row_suits(old, &table->plan->quantities.items[i]->planned))
            continue;
        if (!row && (row = pc_row_for(table, &old->scope)) && !row->holders && !row->found)
            row->dormant_since = 1;
        bool goes_on = row && old->found && !old->dormant_since;
        struct pc_series *series = goes_on ? feed(table, row, i)
                                   : row   ? pc_row_series(table, row, i)
                                           : NULL;
        if (!series || pc_series_continue_carried(row, series, earlier) < 0)
            return -ENOMEM;
        row->found |= goes_on;
        if (goes_on && earlier->found && !series->found) {
            series->found = true;
            table->found_count++;
        }
        series->detail.total = earlier->detail.total;
        series->detail.total_status = earlier->detail.total_status;
        if (series->histograms &&
            pc_histogram_merge(&series->histograms->total, &earlier->histograms->total.summary) < 0)
            return -ENOMEM;
    }
    if (!row)
        return 0;
    /* A cgroup that has gone meanwhile is reported once it has its names. */
    if (old->naming == PC_ROW_AWAITS_NAMES && !old->dormant_since) {
        row->dormant_since = 0;
        table->has_unheld_rows = true;
    }
    return pc_row_continue_naming(row, old);
}

/* The field that is summed or goes into a histogram, or "". */
static const char *measured_field(const struct pc_quantity *quantity)
{
    const struct pc_breakdown_settings *settings = quantity->item->breakdown;
    if (!settings || settings->sum.count + settings->histogram.count == 0)
        return "";
    return (settings->sum.count ? &settings->sum : &settings->histogram)->names[0];
}

static bool measures_the_same(const struct pc_quantity *a, const struct pc_quantity *b)
{
    return strcmp(measured_field(a), measured_field(b)) == 0;
}

int pc_series_continue(struct pc_series_table *table, const struct pc_series_table *earlier)
{
    size_t count = table->plan->quantities.count;
    struct pc_map by_name = {0};
    size_t *namesakes = calloc(count + 1, sizeof(*namesakes)); /* the earlier index plus 1, or 0 */
    int result = namesakes ? 0 : -ENOMEM;
    for (size_t i = 0; result == 0 && i < earlier->plan->quantities.count; i++) {
        struct pc_quantity_findings *old = &earlier->findings->quantities[i];
        result = pc_map_put_text(&by_name, old->shown.name, old);
    }
    for (size_t i = 0; result == 0 && i < count; i++) {
        const struct pcollect_quantity *shown = &table->findings->quantities[i].shown;
        const struct pc_quantity_findings *old = pc_map_get_text(&by_name, shown->name);
        if (!old)
            continue;
        size_t index = (size_t)(old - earlier->findings->quantities);
        table->gaps[i] = earlier->gaps[index];
        if (old->shown.scale == shown->scale && old->shown.flags == shown->flags &&
            measures_the_same(table->plan->quantities.items[i],
                              earlier->plan->quantities.items[index]) &&
            table->plan->per == earlier->plan->per) {
            namesakes[i] = index + 1;
            table->accounts[i].total_status = earlier->accounts[index].total_status;
        }
    }
    for (size_t i = 0; result == 0 && i < earlier->rows.count; i++)
        result = continue_row(table, earlier->rows.items[i], namesakes);
    pc_map_free(&by_name);
    free(namesakes);
    return result;
}
