#include "core/read/wraps.h"

#include "lib/base/clock.h"

#include <sys/param.h>

/* A narrow counter that declares no wrap_ns is read at least this often. */
#define LONGEST_WAIT_NS (500 * PC_MILLISECOND)
#define SHORTEST_WAIT_NS PC_MILLISECOND
/* Nothing counts faster than this in a nanosecond, not even the bytes of a memory bus. */
#define HIGHEST_RATE 1000.0

/* A *lap* is one pass through all of a counter's values. A device's clock may differ from ours by
 * the drift, and its register may lag behind by the slack, in laps. */
#define DRIFT 0.001
#define SLACK (1.0 / 64)

#define WAS_RESET "its device was reset"
#define MAY_HAVE_LAPPED "its counter may have wrapped unseen while pcollect was held up"

enum { READS_FOR_EACH_WRAP = 8, IMPLAUSIBLE_SPEEDUP = 64 };

/* What one read says of a counter. */
struct step {
    uint64_t value;
    uint64_t size; /* from the last value up to this one, through 0 if it fell */
    double laps;   /* the same, as a part of a lap */
    bool fell;
    struct pc_lapse lapse;
};

/* A counter that is lower than before has wrapped or been reset. If its plugin does not say which,
 * only its pace can tell: a wrap is believed if the counter could have got there as it was going.
 */
static bool looks_reset(const struct pc_wrapping *counter, const struct step *step)
{
    double elapsed_ns = (double)step->lapse.most_ns;
    if (!step->fell || step->laps <= SLACK || (counter->event->flags & PCOLLECT_EVENT_TELLS_RESETS))
        return false;
    if (counter->highest_rate == 0)
        return step->laps > 0.5;
    return (double)step->size > 2 * counter->highest_rate * elapsed_ns ||
           (counter->rate > 0 &&
            (double)step->size > IMPLAUSIBLE_SPEEDUP * counter->rate * elapsed_ns);
}

/* What came between the last read and the reset is lost. */
static struct pc_advance since_reset(const struct step *step)
{
    return (struct pc_advance){step->value, .doubt = WAS_RESET};
}

static struct pc_advance contradiction(const struct pc_wrapping *counter, const struct step *step,
                                       const char *doubt)
{
    if (step->fell && !(counter->event->flags & PCOLLECT_EVENT_TELLS_RESETS))
        return since_reset(step);
    return (struct pc_advance){step->size, doubt, .misdeclared = true};
}

static double most_laps(const struct pc_wrapping *counter, const struct step *step)
{
    return (double)step->lapse.most_ns / (double)counter->event->wrap_ns * (1 + DRIFT) + SLACK;
}

/* The time gives the number of whole laps and the register the rest, so the count is exact. */
static struct pc_advance advance_steady(const struct pc_wrapping *counter, const struct step *step)
{
    double fewest =
        (double)step->lapse.least_ns / (double)counter->event->wrap_ns * (1 - DRIFT) - SLACK;
    double most = most_laps(counter, step);
    uint64_t whole = most > step->laps ? (uint64_t)(most - step->laps) : 0, count;
    double laps = (double)whole + step->laps;
    if (laps < fewest || laps > most)
        return contradiction(counter, step, "its counter does not keep the pace of its wrap_ns");
    if (!whole)
        return (struct pc_advance){.count = step->size};
    if (laps - 1 >= fewest ||
        __builtin_mul_overflow(whole, pc_largest_value(counter->event), &count) ||
        __builtin_add_overflow(count, whole + step->size, &count))
        return (struct pc_advance){step->size, .doubt = MAY_HAVE_LAPPED};
    return (struct pc_advance){.count = count};
}

static struct pc_advance advance_bounded(const struct pc_wrapping *counter, const struct step *step)
{
    double most = most_laps(counter, step);
    if (step->laps > most)
        return contradiction(counter, step, "its counter is faster than its wrap_ns allows");
    if (1 + step->laps <= most)
        return (struct pc_advance){step->size, .doubt = MAY_HAVE_LAPPED};
    return looks_reset(counter, step) ? since_reset(step)
                                      : (struct pc_advance){.count = step->size};
}

/* The later a read is, the less the counter's last pace says about the time that was missed. */
static double assumed_rate(const struct pc_wrapping *counter, uint64_t elapsed_ns)
{
    if (elapsed_ns > (counter->watched_ns ? 2 * LONGEST_WAIT_NS : LONGEST_WAIT_NS))
        return HIGHEST_RATE;
    return elapsed_ns > LONGEST_WAIT_NS + LONGEST_WAIT_NS / 4 ? counter->highest_rate
                                                              : counter->rate;
}

static struct pc_advance advance_undeclared(struct pc_wrapping *counter, const struct step *step)
{
    uint64_t largest = pc_largest_value(counter->event), elapsed_ns = step->lapse.most_ns;
    if (largest < UINT64_MAX &&
        assumed_rate(counter, elapsed_ns) * (double)elapsed_ns >= (double)largest) {
        counter->rate *= 0.9; /* a burst that has passed must not mark every later read */
        return (struct pc_advance){step->size, .doubt = MAY_HAVE_LAPPED};
    }
    /* No counter goes through half of 64 bits between two reads. */
    bool reset = largest < UINT64_MAX ? looks_reset(counter, step) : step->fell && step->laps > 0.5;
    return reset ? since_reset(step) : (struct pc_advance){.count = step->size};
}

struct pc_advance pc_wrapping_advance(struct pc_wrapping *counter, uint64_t value, uint64_t resets,
                                      struct pc_lapse lapse)
{
    const struct pcollect_event *event = counter->event;
    uint64_t largest = pc_largest_value(event), size = (value - counter->value) & largest;
    struct step step = {.value = value & largest,
                        .size = size,
                        .laps = (double)size / ((double)largest + 1),
                        .fell = (value & largest) < (counter->value & largest),
                        .lapse = lapse};
    struct pc_advance advance;
    if (resets != counter->resets)
        advance = since_reset(&step);
    else if (event->flags & PCOLLECT_EVENT_STEADY)
        advance = advance_steady(counter, &step);
    else
        advance =
            event->wrap_ns ? advance_bounded(counter, &step) : advance_undeclared(counter, &step);
    counter->value = value;
    counter->resets = resets;
    if (!advance.doubt && lapse.most_ns >= SHORTEST_WAIT_NS / 2) {
        counter->rate = (double)advance.count / (double)lapse.most_ns;
        counter->highest_rate = MAX(counter->highest_rate, counter->rate);
        counter->watched_ns += lapse.most_ns;
    }
    return advance;
}

uint64_t pc_wrapping_patience_ns(const struct pc_wrapping *counter)
{
    const struct pcollect_event *event = counter->event;
    if (event->wrap_ns)
        return MAX(event->wrap_ns / READS_FOR_EACH_WRAP, SHORTEST_WAIT_NS);
    if ((event->flags & PCOLLECT_EVENT_GAUGE) || pc_largest_value(event) == UINT64_MAX)
        return UINT64_MAX;
    /* The first reads come soon, to learn the counter's pace. */
    double wait_ns = (double)MIN(LONGEST_WAIT_NS, READS_FOR_EACH_WRAP * counter->watched_ns);
    if (counter->highest_rate > 0)
        wait_ns = MIN(wait_ns, (double)pc_largest_value(event) / counter->highest_rate /
                                   READS_FOR_EACH_WRAP);
    return MAX((uint64_t)wait_ns, SHORTEST_WAIT_NS);
}
