#include "cli/view/report/filter_flags.h"

#include "cli/view/text/memory.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

static const char digits[] = "0123456789";

static int add_numbers(struct pc_numbers *numbers, const char *text, struct pcollect_error *error)
{
    for (const char *at = text;; at++) {
        char *end;
        long long number = strtoll(at, &end, 10);
        if (end == at || number < 0 || number > INT32_MAX || (*end && *end != ','))
            return pc_fail(error, -EINVAL, "'%s' is not a list of ids such as 12,345", text);
        PC_APPEND(numbers, (int32_t)number);
        at = end;
        if (!*at)
            return 0;
    }
}

/* Returns the rest. It goes digit by digit, as a double cannot hold a date to the nanosecond. */
static const char *parse_moment(const char *text, struct pc_moment *moment)
{
    enum { MOST_DIGITS = 10 };
    text += strspn(text, " ");
    *moment = (struct pc_moment){.relative = *text == '+'};
    text += moment->relative;
    size_t whole = strspn(text, digits);
    if (whole > MOST_DIGITS)
        return text;
    moment->given = whole || *text == '.';
    for (; whole > 0; whole--)
        moment->ns = moment->ns * 10 + (uint64_t)(*text++ - '0') * PC_SECOND;
    if (*text == '.')
        for (uint64_t unit = PC_SECOND / 10; *++text && strchr(digits, *text); unit /= 10)
            moment->ns += (uint64_t)(*text - '0') * unit;
    return text + (*text == 's');
}

static int set_time(struct pc_filter *filter, const char *text, struct pcollect_error *error)
{
    const char *rest = parse_moment(text, &filter->from);
    if (*rest != ',' || *parse_moment(rest + 1, &filter->to))
        return pc_fail(error, -EINVAL,
                       "'%s' is not START,END in seconds, such as 512.5,513 or +1,+2.5 or +1,",
                       text);
    if (filter->to.given && filter->from.relative == filter->to.relative &&
        filter->to.ns < filter->from.ns)
        return pc_fail(error, -EINVAL, "'%s' ends before it starts", text);
    return 0;
}

static int add_cpus(struct pc_filter *filter, const char *text, struct pcollect_error *error)
{
    struct pc_cpuset cpus;
    if (pc_cpuset_parse(&cpus, text) < 0)
        return pc_fail(error, -EINVAL, "'%s' is not a list of CPUs such as 0-3,8", text);
    pc_cpuset_unite(&filter->cpus, &cpus);
    filter->has_cpus = true;
    return 0;
}

static int add_flag(struct pc_filter *filter, const char *flag, const char *text,
                    struct pcollect_error *error)
{
    if (strcmp(flag, "event") == 0)
        PC_APPEND(&filter->events, text);
    else if (strcmp(flag, "comm") == 0)
        PC_APPEND(&filter->comms, text);
    else if (strcmp(flag, "pid") == 0)
        return add_numbers(&filter->pids, text, error);
    else if (strcmp(flag, "tid") == 0)
        return add_numbers(&filter->tids, text, error);
    else if (strcmp(flag, "cpu") == 0)
        return add_cpus(filter, text, error);
    else if (strcmp(flag, "time") == 0)
        return set_time(filter, text, error);
    return 0;
}

int pc_filter_from_flags(struct pc_filter *filter, const struct pc_arguments *arguments,
                         struct pcollect_error *error)
{
    filter->wall_clock = pc_argument(arguments, "wall-clock");
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        if (add_flag(filter, given->flag->name, given->value, error) < 0)
            return pc_fail_at(error, -EINVAL, "%s", given->spelling);
    }
    return 0;
}

void pc_put_filter_flags(struct pc_buffer *out, const struct pc_arguments *arguments)
{
    static const char *const names[] = {"event", "comm", "pid", "tid", "cpu", "time"};
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        for (size_t n = 0; n < PC_COUNT(names); n++)
            if (strcmp(given->flag->name, names[n]) == 0)
                pc_buffer_printf(out, "%s--%s %s", out->length ? " " : "", names[n], given->value);
    }
}
