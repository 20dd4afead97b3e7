#include "cli/verify/verify.h"

#include "cli/inspect.h"
#include "cli/process.h"
#include "cli/verify/measure.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"

#include <sched.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MOST_TRIES = 5,
    MOST_KINDS = 8,
    MOST_CPUS = 8192,
    NAME_SIZE = 128,
    NAME_WIDTH = 18,
    WAY_WIDTH = 13,
    RESULT_WIDTH = 9
};

static const char way_names[PC_VERIFY_WAYS][12] = {"plain", "group", "multiplexed", "sampled",
                                                   "registers"};
static const char result_names[][8] = {"ok", "wrong", "skipped"};

/* A kind of core, and one CPU of that kind. */
struct kind {
    char pmu[NAME_SIZE / 2];
    int cpu; /* -1 if this process may run on none */
};

struct verification {
    struct pcollect_options options;
    bool json;
    struct kind kinds[MOST_KINDS]; /* none unless the CPU is hybrid */
    size_t kind_count;
    size_t results[PC_COUNT(result_names)];
    bool verified_hardware;
    struct pc_buffer liars;
    struct pcollect_error last_reason; /* of the line before */
    struct pcollect_error error;       /* of printing */
};

/* On a hybrid CPU, a generic event is planned once for each kind of core. */
static void find_kinds(struct verification *verification)
{
    static const char *const keys[] = {"events", "cycles", "per", "cpu", "optional", "yes", NULL};
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    struct pcollect_engine *engine;
    const struct pcollect_plan *plan = NULL;
    if (pc_verify_engine(&engine, &verification->options, keys, NULL) >= 0 &&
        sched_getaffinity(0, sizeof(allowed), allowed) == 0)
        pcollect_engine_check(engine, &plan, NULL);
    for (size_t i = 0; plan && plan->event_count > 1 && i < MIN(plan->event_count, MOST_KINDS);
         i++) {
        const struct pcollect_planned_event *event = plan->events[i];
        struct kind *kind = &verification->kinds[verification->kind_count++];
        snprintf(kind->pmu, sizeof(kind->pmu), "%s", event->pmu);
        kind->cpu = -1;
        for (size_t j = 0; j < event->cpu_count; j++)
            if (CPU_ISSET_S(event->cpus[j], sizeof(allowed), allowed))
                kind->cpu = event->cpus[j];
    }
    pcollect_engine_free(engine);
}

static bool move_to(int cpu)
{
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE] = {0};
    if (cpu >= 0)
        CPU_SET_S(cpu, sizeof(cpus), cpus);
    return sched_setaffinity(0, sizeof(cpus), cpus) == 0;
}

static void append_text(struct pc_buffer *line, const char *name, enum pc_verify_way way,
                        const struct pc_verify_outcome *outcome, const char *last_reason)
{
    bool repeats = outcome->reason.code && strcmp(outcome->reason.message, last_reason) == 0;
    pc_append_cell(line, name, NAME_WIDTH - 1);
    pc_buffer_printf(line, " %-*s%-*s", WAY_WIDTH, way_names[way], RESULT_WIDTH,
                     result_names[outcome->result]);
    if (outcome->has_count)
        pc_buffer_printf(line, "%.0f%s, expected %.0f to %.0f%s", outcome->count,
                         way == PC_VERIFY_SAMPLED ? " samples" : "", outcome->expected.least,
                         outcome->expected.most, outcome->reason.code ? "; " : "");
    pc_escape_terminal(line, repeats ? "as above" : outcome->reason.message);
    pc_buffer_char(line, '\n');
}

static void append_json(struct pc_buffer *json, const char *name, enum pc_verify_way way,
                        const struct pc_verify_outcome *outcome)
{
    pc_buffer_text(json, "\n  {\"counter\":");
    pc_escape_json(json, name);
    pc_append_member(json, "way", way_names[way]);
    pc_append_member(json, "result", result_names[outcome->result]);
    if (outcome->has_count)
        pc_buffer_printf(json, ",\"count\":%.0f,\"least\":%.0f,\"most\":%.0f", outcome->count,
                         outcome->expected.least, outcome->expected.most);
    pc_append_member(json, "reason", outcome->reason.message);
    pc_buffer_char(json, '}');
}

static void report(struct verification *verification, const char *name, enum pc_verify_way way,
                   const struct pc_verify_outcome *outcome)
{
    const size_t *results = verification->results;
    struct pc_buffer line = {0};
    if (verification->json && results[0] + results[1] + results[2] > 0)
        pc_buffer_char(&line, ',');
    if (verification->json)
        append_json(&line, name, way, outcome);
    else
        append_text(&line, name, way, outcome, verification->last_reason.message);
    verification->last_reason = outcome->reason;
    verification->results[outcome->result]++;
    pc_print_buffer(&line, &verification->error);
    fflush(stdout);
}

/* A count that should be exact goes by the first two tries that agree. Where chance has a part, one
 * right try is enough, and only a majority of all the tries can condemn the counter. */
static void decide(struct pc_verify_subject *subject, enum pc_verify_way way,
                   struct pc_verify_outcome *outcome)
{
    struct pc_verify_outcome latest[PC_COUNT(result_names)];
    size_t tries[PC_COUNT(result_names)] = {0};
    for (int i = 0; i < MOST_TRIES; i++) {
        pc_verify_try(subject, way, outcome);
        latest[outcome->result] = *outcome;
        size_t alike = ++tries[outcome->result];
        if (outcome->by_chance ? outcome->result == PC_VERIFY_RIGHT
                               : alike == 2 || outcome->result == PC_VERIFY_SKIPPED)
            return;
    }
    *outcome = latest[tries[PC_VERIFY_WRONG] > MOST_TRIES / 2 ? PC_VERIFY_WRONG
                      : tries[PC_VERIFY_RIGHT]                ? PC_VERIFY_RIGHT
                                                              : PC_VERIFY_SKIPPED];
}

static bool applies(const struct pc_known_counter *counter, enum pc_verify_way way)
{
    if (way == PC_VERIFY_SAMPLED)
        return counter->period;
    return counter->hardware || way == PC_VERIFY_PLAIN || way == PC_VERIFY_GROUP;
}

static void verify_counter(struct verification *verification,
                           const struct pc_known_counter *counter, const struct kind *kind)
{
    struct pc_verify_subject subject = {&verification->options, counter, kind->cpu,
                                        .pmu = kind->pmu[0] ? kind->pmu : NULL};
    struct pc_verify_outcome outcome = {.result = PC_VERIFY_SKIPPED};
    char name[NAME_SIZE];
    bool lies = false;
    snprintf(name, sizeof(name), "%s%s%s", counter->name, subject.pmu ? "@" : "", kind->pmu);
    if (!move_to(kind->cpu))
        pc_fail(&outcome.reason, -EPERM, "this process cannot be bound to such a CPU");
    if (outcome.reason.code || !pc_verify_prepare(&subject, &outcome)) {
        report(verification, name, PC_VERIFY_PLAIN, &outcome);
        return;
    }
    for (enum pc_verify_way way = PC_VERIFY_PLAIN; way < PC_VERIFY_WAYS; way++) {
        if (!applies(counter, way))
            continue;
        decide(&subject, way, &outcome);
        report(verification, name, way, &outcome);
        lies |= outcome.result == PC_VERIFY_WRONG;
        verification->verified_hardware |= counter->hardware && outcome.result == PC_VERIFY_RIGHT;
    }
    if (lies)
        pc_buffer_printf(&verification->liars, "%s%s", verification->liars.length ? ", " : "",
                         name);
}

static int conclude(struct verification *verification)
{
    const size_t *results = verification->results;
    struct pcollect_error *error = &verification->error;
    if (results[PC_VERIFY_WRONG])
        pc_fail(error, -EDOM, "do not trust these counters here: %s",
                pc_buffer_string(&verification->liars) ?: "those marked wrong");
    else if (!results[PC_VERIFY_RIGHT])
        pc_fail(error, -ENODEV, "no counter could be verified");
    if (verification->json)
        printf("],\n \"ok\":%s}\n", error->code ? "false" : "true");
    else
        printf("\n%zu ok, %zu wrong, %zu skipped%s\n", results[PC_VERIFY_RIGHT],
               results[PC_VERIFY_WRONG], results[PC_VERIFY_SKIPPED],
               verification->verified_hardware ? "" : "; no hardware counter was found right");
    fflush(stdout);
    pc_buffer_free(&verification->liars);
    return error->code ? pc_report(error) : 0;
}

static int check_flags(const struct pc_arguments *arguments, struct pcollect_error *error)
{
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        if (strcmp(given->flag->name, "verify") != 0 && strcmp(given->flag->name, "json") != 0)
            return pc_fail(error, -EINVAL, "--verify chooses its own events, and takes no %s",
                           given->spelling);
    }
    if (arguments->operands[0])
        return pc_fail(error, -EINVAL, "--verify runs its own loops, and takes no command");
    return 0;
}

int pc_verify(const struct pc_arguments *arguments)
{
    struct verification verification = {pc_engine_options(arguments),
                                        .json = pc_argument(arguments, "json")};
    const struct kind here = {.cpu = sched_getcpu()};
    if (check_flags(arguments, &verification.error) < 0)
        return pc_check_refuse(arguments->invocation, &verification.error);
    verification.options.on_log = NULL;
    find_kinds(&verification);
    fputs(verification.json ? "{\"checks\":[" : "", stdout);
    for (size_t i = 0; i < pc_known_counter_count; i++) {
        const struct pc_known_counter *counter = &pc_known_counters[i];
        size_t kinds = counter->hardware ? verification.kind_count : 0;
        for (size_t kind = 0; kind < MAX(kinds, 1); kind++)
            verify_counter(&verification, counter, kinds ? &verification.kinds[kind] : &here);
    }
    return conclude(&verification);
}
