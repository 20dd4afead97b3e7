#include "cli/verify/measure.h"

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <pcollect/recording.h>
#include <pcollect/self.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_COPIES = 40, /* more than any PMU has counters */
    SOFTWARE_COPIES = 3,
    FEWEST_SAMPLES = 20,
    SPARE_SAMPLES = 2,
    NUMBER_SIZE = 32
};

/* The kernel changes turns every 1 to 10 ms, and the work's speed varies from turn to turn. */
#define MULTIPLEXED_NS (120 * PC_MILLISECOND)
#define SCALED_TOLERANCE 0.2
#define SAMPLED_TOLERANCE 0.05

/* What the library gave in one try. */
struct measurement {
    const struct pc_verify_subject *subject;
    struct pc_answer answer;
    size_t readings;
    double lowest, highest;      /* of their counts */
    enum pcollect_status status; /* the worst */
    uint64_t samples, samples_in_loop, sampled_count;
    struct pcollect_error missing; /* why something went unobserved, if its code is not 0 */
};

static void skip(struct pc_verify_outcome *outcome, bool by_chance, const char *reason)
{
    outcome->result = PC_VERIFY_SKIPPED;
    outcome->by_chance = by_chance;
    pc_fail(&outcome->reason, -ENODEV, "%s", reason);
}

/* The library's messages start with the place in the config and the event, which is ours. */
static void skip_for_error(struct pc_verify_outcome *outcome, const struct pcollect_error *error)
{
    const char *text = error->message;
    for (int i = 0; i < 2 && strncmp(error->message, "--verify: ", strlen("--verify: ")) == 0; i++)
        text = strstr(text, ": ") ? strstr(text, ": ") + 2 : text;
    skip(outcome, false, text);
}

static int make_config(struct pcollect_config **config, const char *const *keys,
                       struct pcollect_error *error)
{
    int result = pcollect_config_new(config, error);
    for (; result >= 0 && *keys; keys += 2)
        if (keys[1])
            result =
                pcollect_config_set(*config, "group verify", keys[0], keys[1], "--verify", error);
    return result;
}

int pc_verify_engine(struct pcollect_engine **engine, const struct pcollect_options *options,
                     const char *const *keys, struct pcollect_error *error)
{
    struct pcollect_config *config = NULL;
    char target[NUMBER_SIZE];
    snprintf(target, sizeof(target), "tid:%d", gettid());
    *engine = NULL;
    int result = make_config(&config, keys, error);
    if (result >= 0)
        result = pcollect_config_set(config, "group verify", "target", target, "--verify", error);
    if (result >= 0)
        result = pcollect_engine_new(engine, config, options, error);
    pcollect_config_free(config);
    return result;
}

/* NULL if memory ran out. */
static const char *list_copies(struct pc_buffer *list, const struct pc_verify_subject *subject,
                               size_t copies, bool braced)
{
    const char *spec = subject->counter->spec, *modifier = subject->user_only ? "u" : "";
    pc_buffer_text(list, braced ? "{" : "");
    for (size_t i = 0; i < copies; i++) {
        pc_buffer_text(list, i ? "," : "");
        if (subject->pmu)
            pc_buffer_printf(list, "%s/%s,name=copy%zu/%s", subject->pmu, spec, i, modifier);
        else
            pc_buffer_printf(list, "%s/name=copy%zu/%s", spec, i, modifier);
    }
    pc_buffer_text(list, braced ? "}" : "");
    return pc_buffer_string(list);
}

static void take_reading(struct measurement *measurement, double count, enum pcollect_status status,
                         const char *reason)
{
    if (!measurement->readings++)
        measurement->lowest = measurement->highest = count;
    measurement->lowest = count < measurement->lowest ? count : measurement->lowest;
    measurement->highest = count > measurement->highest ? count : measurement->highest;
    if (status > measurement->status)
        measurement->status = status;
    if (reason)
        pc_fail(&measurement->missing, -ENODATA, "%s", reason);
}

static void on_counts(void *context, const struct pcollect_counts *counts)
{
    for (size_t i = 0; i < counts->reading_count; i++)
        take_reading(context, (double)counts->readings[i].count, counts->readings[i].status,
                     counts->details[i]->reason);
}

static void on_records(void *context, const struct pcollect_records *records)
{
    struct measurement *measurement = context;
    struct pcollect_sample sample;
    struct pcollect_note note;
    for (size_t offset = 0; pcollect_records_next_sample(records, &offset, &sample) > 0;) {
        measurement->samples++;
        measurement->samples_in_loop += pc_is_in_known_loop(sample.ip);
    }
    for (size_t offset = 0; pcollect_records_next_note(records, &offset, &note) > 0;) {
        if (note.kind == PCOLLECT_NOTE_COUNT)
            measurement->sampled_count += note.count.counted;
        else if (note.kind == PCOLLECT_NOTE_GAP)
            pc_fail(&measurement->missing, -ENODATA, "%s", note.gap.reason);
    }
}

static int new_engine(struct pcollect_engine **engine, struct measurement *measurement,
                      size_t copies, enum pc_verify_way way, struct pcollect_error *error)
{
    const struct pc_verify_subject *subject = measurement->subject;
    struct pcollect_options options = *subject->options;
    struct pc_buffer list = {0};
    char cpu[NUMBER_SIZE], period[NUMBER_SIZE];
    bool sampled = way == PC_VERIFY_SAMPLED;
    options.context = measurement;
    options.on_counts = on_counts;
    options.on_records = on_records;
    snprintf(cpu, sizeof(cpu), "%d", subject->cpu);
    snprintf(period, sizeof(period), "%llu", (unsigned long long)subject->counter->period);
    const char *keys[] = {"events", list_copies(&list, subject, copies, way == PC_VERIFY_GROUP),
                          "cpus",   subject->pmu || sampled ? cpu : NULL,
                          "period", sampled ? period : NULL,
                          NULL};
    *engine = NULL;
    int result = keys[1] ? pc_verify_engine(engine, &options, keys, error) : pc_no_memory(error);
    pc_buffer_free(&list);
    return result;
}

static int check_copies(const struct pc_verify_subject *subject, size_t copies,
                        struct pcollect_error *error)
{
    struct measurement measurement = {subject, .status = PCOLLECT_STATUS_OK};
    struct pcollect_engine *engine;
    const struct pcollect_plan *plan;
    int result = new_engine(&engine, &measurement, copies, PC_VERIFY_GROUP, error);
    if (result >= 0)
        result = pcollect_engine_check(engine, &plan, error);
    pcollect_engine_free(engine);
    return result;
}

bool pc_verify_prepare(struct pc_verify_subject *subject, struct pc_verify_outcome *outcome)
{
    struct pcollect_error error, ignored;
    subject->user_only = subject->counter->user_space;
    if (check_copies(subject, 1, &error) >= 0)
        return true;
    /* Some PMUs cannot leave out the kernel. The work hardly enters it. */
    subject->user_only = false;
    if (subject->counter->hardware && check_copies(subject, 1, &ignored) >= 0)
        return true;
    *outcome = (struct pc_verify_outcome){0};
    skip_for_error(outcome, &error);
    return false;
}

/* As many as fit, so that every one of the PMU's counters is used. */
static size_t count_copies(struct pc_verify_subject *subject)
{
    struct pcollect_error ignored;
    if (!subject->counter->hardware)
        return SOFTWARE_COPIES;
    for (bool known = subject->copies > 0; !known;)
        known = ++subject->copies == MOST_COPIES ||
                check_copies(subject, subject->copies + 1, &ignored) < 0;
    return subject->copies;
}

static int work(struct measurement *measurement, enum pc_verify_way way,
                struct pcollect_error *error)
{
    const struct pc_known_counter *counter = measurement->subject->counter;
    uint64_t end_ns = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) + MULTIPLEXED_NS;
    double enough = way == PC_VERIFY_SAMPLED ? (double)counter->period * FEWEST_SAMPLES : 0;
    int result;
    do
        result = counter->work(&measurement->answer);
    while (result == 0 &&
           (measurement->answer.least < enough ||
            (way == PC_VERIFY_MULTIPLEXED && pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)));
    return result < 0 ? pc_fail_system(error, result, "cannot do its work") : 0;
}

static int measure(struct measurement *measurement, size_t copies, enum pc_verify_way way,
                   struct pcollect_error *error)
{
    struct pcollect_engine *engine;
    int result = new_engine(&engine, measurement, copies, way, error);
    if (result >= 0)
        result = pcollect_engine_start(engine, error);
    if (result >= 0)
        result = work(measurement, way, error) ?: pcollect_engine_stop(engine, error);
    const struct pcollect_health *health = result >= 0 ? pcollect_engine_health(engine) : NULL;
    if (health && (health->lost_samples || health->throttles))
        pc_fail(&measurement->missing, -ENODATA, "the kernel lost or throttled samples");
    pcollect_engine_free(engine);
    return result;
}

static void judge(struct pc_verify_outcome *outcome, double lowest, double highest,
                  struct pc_answer answer, double tolerance)
{
    double least = answer.least * (1 - tolerance), most = answer.most * (1 + tolerance);
    outcome->has_count = true;
    outcome->expected = (struct pc_answer){least, most};
    outcome->count = answer.least - lowest > highest - answer.most ? lowest : highest;
    outcome->result = lowest >= least && highest <= most ? PC_VERIFY_RIGHT : PC_VERIFY_WRONG;
}

static void judge_counts(const struct measurement *measurement, struct pc_verify_outcome *outcome)
{
    bool scaled = measurement->status == PCOLLECT_STATUS_SCALED;
    outcome->by_chance |= scaled;
    judge(outcome, measurement->lowest, measurement->highest, measurement->answer,
          scaled ? SCALED_TOLERANCE : measurement->subject->counter->tolerance);
}

/* Whether the count is right is known by now. Samples must agree with it, and be where it was. */
static void judge_samples(const struct measurement *measurement, struct pc_verify_outcome *outcome)
{
    const struct pc_known_counter *counter = measurement->subject->counter;
    double due = (double)measurement->sampled_count / (double)counter->period;
    double samples = (double)measurement->samples;
    due = due > FEWEST_SAMPLES ? due : FEWEST_SAMPLES; /* the work was at least that much */
    judge(outcome, samples, samples, (struct pc_answer){due - SPARE_SAMPLES, due + SPARE_SAMPLES},
          counter->hardware       ? SAMPLED_TOLERANCE
          : counter->follows_time ? SCALED_TOLERANCE
                                  : 0);
    if (outcome->result == PC_VERIFY_RIGHT && counter->in_known_loop &&
        measurement->samples_in_loop < measurement->samples / 2) {
        outcome->result = PC_VERIFY_WRONG;
        pc_fail(&outcome->reason, -EDOM, "only %llu of them are in the loop that ran",
                (unsigned long long)measurement->samples_in_loop);
    }
}

/* After a switch, the first read may go through the kernel. So each end of the work has two. */
static int read_twice(struct pcollect_self *self, const struct pcollect_reading **reading,
                      bool *used_registers, struct pcollect_error *error)
{
    int result = pcollect_self_read(self, reading, error);
    uint64_t before = pcollect_self_register_reads(self);
    if (result >= 0)
        result = pcollect_self_read(self, reading, error);
    *used_registers &= pcollect_self_register_reads(self) > before;
    return result;
}

static void try_registers(struct measurement *measurement, struct pc_verify_outcome *outcome)
{
    struct pc_buffer list = {0};
    struct pcollect_self *self = NULL;
    struct pcollect_error error;
    const struct pcollect_reading *reading = NULL;
    const char *spec = list_copies(&list, measurement->subject, 1, false);
    bool used_registers = true;
    int result = spec ? pcollect_self_open(&self, spec, measurement->subject->options, &error)
                      : pc_no_memory(&error);
    if (result >= 0)
        result = read_twice(self, &reading, &used_registers, &error);
    uint64_t start = result > 0 ? reading->total_count : 0;
    if (result > 0)
        result = work(measurement, PC_VERIFY_REGISTERS, &error)
                     ?: read_twice(self, &reading, &used_registers, &error);
    if (result <= 0) {
        skip_for_error(outcome, &error);
    } else if (!used_registers) {
        skip(outcome, true, "the kernel does not let programs read the registers here");
    } else {
        bool scaled = pcollect_self_details(self)[0]->total_status == PCOLLECT_STATUS_SCALED;
        take_reading(measurement, (double)(reading->total_count - start),
                     scaled ? PCOLLECT_STATUS_SCALED : PCOLLECT_STATUS_OK, NULL);
        judge_counts(measurement, outcome);
    }
    pcollect_self_close(self);
    pc_buffer_free(&list);
}

/* In a child, because a hypervisor that only pretends to have the registers kills the reader. */
static void try_registers_apart(struct measurement *measurement, struct pc_verify_outcome *outcome)
{
    struct pc_verify_outcome *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 0;
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        try_registers(measurement, outcome);
        *shared = *outcome;
        _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        skip(outcome, false, strerror(errno));
    } else if (status == 0) {
        *outcome = *shared;
    } else {
        outcome->result = PC_VERIFY_WRONG;
        pc_fail(&outcome->reason, -EFAULT, "reading its register ended the process: %s",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
    }
    if (shared != MAP_FAILED)
        munmap(shared, sizeof(*shared));
}

void pc_verify_try(struct pc_verify_subject *subject, enum pc_verify_way way,
                   struct pc_verify_outcome *outcome)
{
    struct measurement measurement = {subject, .status = PCOLLECT_STATUS_OK};
    struct pcollect_error error;
    *outcome = (struct pc_verify_outcome){.by_chance = subject->counter->follows_time};
    size_t copies = way == PC_VERIFY_GROUP         ? count_copies(subject)
                    : way == PC_VERIFY_MULTIPLEXED ? 2 * count_copies(subject)
                                                   : 1;
    if (way == PC_VERIFY_REGISTERS && subject->pmu)
        skip(outcome, false, "pcollect does not read registers on a hybrid CPU");
    else if (way == PC_VERIFY_REGISTERS)
        try_registers_apart(&measurement, outcome);
    else if (measure(&measurement, copies, way, &error) < 0)
        skip_for_error(outcome, &error);
    else if (measurement.missing.code)
        skip(outcome, true, measurement.missing.message);
    else if (way == PC_VERIFY_SAMPLED)
        judge_samples(&measurement, outcome);
    else if (way == PC_VERIFY_MULTIPLEXED && measurement.status != PCOLLECT_STATUS_SCALED)
        skip(outcome, false, "the kernel found a counter for every copy");
    else
        judge_counts(&measurement, outcome);
}
