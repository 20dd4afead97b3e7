/* From an heir to its series. */
#include "core/exits/state.h"

#define RENAMED                                                                                    \
    "a task changed its name, and its counts under the old one are included; parting them takes "  \
    "CAP_PERFMON"

static uint64_t advance(uint64_t *before, uint64_t now)
{
    uint64_t step = now > *before ? now - *before : 0;
    *before += step;
    return step;
}

struct pc_amount pc_amount_advance(struct pc_amount *before, struct pc_amount now)
{
    return (struct pc_amount){advance(&before->value, now.value),
                              advance(&before->enabled_ns, now.enabled_ns),
                              advance(&before->running_ns, now.running_ns)};
}

void pc_amount_add(struct pc_amount *sum, struct pc_amount more)
{
    sum->value += more.value;
    sum->enabled_ns += more.enabled_ns;
    sum->running_ns += more.running_ns;
}

static struct pc_series *series_of(struct pc_exits *exits, const struct pc_account *account,
                                   const struct pc_heir *heir)
{
    const struct pc_event *event = account->event;
    if (pc_series_is_paused(exits->table, event->quantity))
        return NULL;
    struct pc_origin origin = {
        .cpu = account->instance->cpu,
        .thread = heir ? heir->thread : 0,
        .process = heir ? heir->process : 0,
        .comm = heir ? heir->name : PC_UNKNOWN_NAME,
        .pmu = event->source.pmu ?: event->plugin->descriptor.name,
    };
    return pc_series_find(exits->table, &origin, event->quantity, NULL);
}

void pc_heir_mark(struct pc_exits *exits, const struct pc_account *account,
                  const struct pc_heir *heir, unsigned seen, const char *reason)
{
    struct pc_series *series = series_of(exits, account, heir);
    if (series)
        pc_mark(&series->marks, seen, reason);
}

/* A task's whole time is enabled on each CPU, and only its part there is running. */
static uint64_t enabled_time(const struct pc_account *account, struct pc_amount amount)
{
    if (account->instance->kernel_group->flags & PCOLLECT_EVENT_SOFTWARE)
        return amount.running_ns;
    return account->times_quantity ? amount.enabled_ns : 0;
}

void pc_heir_credit(struct pc_exits *exits, struct pc_account *account, const struct pc_heir *heir,
                    struct pc_amount amount)
{
    struct pc_series *series = series_of(exits, account, heir);
    uint64_t enabled_ns = enabled_time(account, amount);
    pc_amount_add(&account->credited, amount);
    if (!series)
        return;
    if (enabled_ns > amount.running_ns && PC_PUSH(&exits->unscaled, series) < 0)
        pc_mark(&series->marks, PC_SEEN_GAP, "memory ran out");
    pc_wide_add(&series->count, pc_wide(amount.value, false));
    series->raw += amount.value;
    series->enabled_ns += enabled_ns;
    series->running_ns += amount.running_ns;
    series->marks.seen |= amount.running_ns || amount.value ? PC_SEEN_COUNT : 0;
    if (heir && heir->renamed && amount.value)
        pc_mark(&series->marks, PC_SEEN_GAP, RENAMED);
}

void pc_exits_scale(struct pc_exits *exits)
{
    for (size_t i = 0; i < exits->unscaled.count; i++) {
        struct pc_series *series = exits->unscaled.items[i];
        /* A task that is running is not read on all CPUs at the same moment. */
        if (series->running_ns < series->enabled_ns - series->enabled_ns / 500)
            pc_series_scale(series);
    }
    exits->unscaled.count = 0;
}
