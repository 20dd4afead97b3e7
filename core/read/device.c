#include "core/read/device.h"

#include "lib/base/clock.h"

#include <sys/param.h>

/* Plugins are promised a read of each narrow counter at least this often. */
#define LONGEST_WAIT_NS (500 * PC_MILLISECOND)
#define SHORTEST_WAIT_NS PC_MILLISECOND
/* Nothing counts faster than this in a nanosecond, not even the bytes of a memory bus. */
#define HIGHEST_RATE 1000.0

enum { READS_FOR_EACH_WRAP = 8, IMPLAUSIBLE_SPEEDUP = 64 };

static const struct pc_event *event_of(const struct pc_instance *instance)
{
    return instance->kernel_group->events[0];
}

static uint64_t largest_value(const struct pc_instance *instance)
{
    unsigned bits = event_of(instance)->source.counter_bits;
    return bits ? UINT64_MAX >> (64 - bits) : UINT64_MAX;
}

static bool ask_plugin(struct pc_instance *instance, uint64_t *value)
{
    struct pc_counted *counted = instance->consumer_state;
    struct pc_plugin *plugin = event_of(instance)->plugin;
    struct pcollect_error error;
    if (pc_host_result(&plugin->host, plugin->source.read(plugin->state, instance->device, value),
                       &error) >= 0)
        return true;
    if (!counted->interrupted)
        pc_log(plugin->host.context, PCOLLECT_LOG_WARNING, "%s: %s",
               event_of(instance)->quantity->planned.name, error.message);
    counted->interrupted = "its device could not be read";
    return false;
}

void pc_device_baseline(struct pc_instance *instance)
{
    struct pc_counted *counted = instance->consumer_state;
    counted->enabled_ns =
        ask_plugin(instance, &counted->members[0].value) ? pc_clock_ns(CLOCK_MONOTONIC) : 0;
}

/* A counter that is lower than before has wrapped or been reset. Only its pace can tell which. */
static bool was_reset(const struct pc_counted *counted, uint64_t step, uint64_t largest,
                      uint64_t elapsed_ns)
{
    if (largest == UINT64_MAX)
        return step > INT64_MAX;
    return counted->rate > 0 && step > largest / IMPLAUSIBLE_SPEEDUP &&
           (double)step > IMPLAUSIBLE_SPEEDUP * counted->rate * (double)elapsed_ns;
}

static bool may_have_lapped(const struct pc_counted *counted, uint64_t largest, uint64_t elapsed_ns)
{
    double rate = elapsed_ns > 2 * LONGEST_WAIT_NS ? HIGHEST_RATE : counted->rate;
    return largest < UINT64_MAX && rate * (double)elapsed_ns >= (double)largest;
}

static uint64_t advance(struct pc_instance *instance, uint64_t now, uint64_t elapsed_ns)
{
    struct pc_counted *counted = instance->consumer_state;
    uint64_t largest = largest_value(instance), last = counted->members[0].value;
    uint64_t step = (now - last) & largest;
    counted->members[0].value = now;
    if (may_have_lapped(counted, largest, elapsed_ns)) {
        counted->interrupted = "its counter may have wrapped unseen while pcollect was held up";
        counted->rate *= 0.9; /* a burst that has passed must not mark every later read */
    } else if ((now & largest) < (last & largest) &&
               was_reset(counted, step, largest, elapsed_ns)) {
        counted->interrupted = "its device was reset";
        step = now & largest;
    } else if (elapsed_ns >= SHORTEST_WAIT_NS / 2) {
        counted->rate = (double)step / (double)elapsed_ns;
        counted->highest_rate = MAX(counted->highest_rate, counted->rate);
        counted->watched_ns += elapsed_ns;
    }
    return step;
}

bool pc_device_read(struct pc_instance *instance, uint64_t *value, uint64_t *elapsed_ns)
{
    struct pc_counted *counted = instance->consumer_state;
    if (!counted->enabled_ns) {
        pc_device_baseline(instance);
        return false;
    }
    if (!ask_plugin(instance, value))
        return false;
    *elapsed_ns = pc_clock_ns(CLOCK_MONOTONIC) - counted->enabled_ns;
    counted->enabled_ns += *elapsed_ns;
    if (!counted->members[0].gauge)
        *value = advance(instance, *value, *elapsed_ns);
    return true;
}

/* The first reads come soon, to learn the counter's pace. */
uint64_t pc_device_patience_ns(const struct pc_instance *instance)
{
    const struct pc_counted *counted = instance->consumer_state;
    if (!instance->open || counted->members[0].gauge || largest_value(instance) == UINT64_MAX)
        return UINT64_MAX;
    if (counted->interrupted)
        return LONGEST_WAIT_NS;
    double wait_ns = (double)MIN(LONGEST_WAIT_NS, READS_FOR_EACH_WRAP * counted->watched_ns);
    if (counted->highest_rate > 0)
        wait_ns = MIN(wait_ns, (double)largest_value(instance) / counted->highest_rate /
                                   READS_FOR_EACH_WRAP);
    return MAX((uint64_t)wait_ns, SHORTEST_WAIT_NS);
}
