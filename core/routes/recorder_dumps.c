/* The course of a dump: it falls due, its last samples are drained and named, and it is written. */
#include "core/routes/recorder_state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/format.h"

#include <inttypes.h>
#include <stdlib.h>

/* The rings are drained after each dispatch. A sample is there after the first drain, a wait after
 * the third, and each can be named one round later. */
enum { DRAINS = 4 };
#define LOOK_NS (2 * PC_MILLISECOND)
#define PATIENCE_FOR_NAMES (10 * PC_SECOND)

static uint64_t now(void)
{
    return pc_clock_ns(CLOCK_MONOTONIC);
}

void pc_recorder_take_names(struct pc_recorder *recorder)
{
    pc_recorded_names_take_all(&recorder->names);
    if (pc_tape_add_names(&recorder->tape, &recorder->names.taken, now()) < 0)
        pc_log(recorder->host.context, PCOLLECT_LOG_WARNING,
               "%s: out of memory, so a dump may lack some names", recorder->owner->section);
}

static void catch_up_with_names(struct pc_recorder *recorder)
{
    pc_recorded_names_catch_up(&recorder->names);
    pc_recorder_take_names(recorder);
}

static void lose_dump(struct pc_recorder *recorder, int result, const struct pcollect_error *error)
{
    pc_log(recorder->host.context, PCOLLECT_LOG_ERROR, "a dump is lost: %s", error->message);
    recorder->failure = recorder->failure ?: result;
}

static void remove_oldest_files(struct pc_recorder *recorder, const struct pc_dump_file *file)
{
    uint64_t keep = recorder->owner->recorder->keep;
    int removed = pc_dump_files_add(&recorder->files, file->names.final, keep);
    if (removed)
        pc_log(recorder->host.context, PCOLLECT_LOG_WARNING,
               removed < 0 ? "%s: out of memory, so more than %" PRIu64 " dumps may be kept"
                           : "%s: removed its oldest dump, as keep is %" PRIu64,
               recorder->owner->section, keep);
}

static void end_writing(struct pc_recorder *recorder, int result, struct pcollect_error *error)
{
    struct pc_dump_file *file = recorder->writing;
    const struct pc_stretch *stretch = &file->replay.stretch;
    struct pcollect_error news;
    char length[PC_NUMBER_SIZE + 1];
    *pc_format_time(length, (double)(stretch->end_ns - stretch->start_ns)) = '\0';
    bool tells = result == 0 && (file->dated || file->replay.cut_short);
    if (tells)
        pc_fail(&news, 0, "dumped %s to %s: %s", length, file->output->path_name, stretch->cause);
    enum pcollect_log_level level =
        file->replay.cut_short ? PCOLLECT_LOG_WARNING : PCOLLECT_LOG_INFO;
    if ((result = pc_dump_file_close(file, result, error)) < 0)
        lose_dump(recorder, result, error);
    else if (tells)
        pc_log(recorder->host.context, level, "%s", news.message);
    if (result == 0 && file->dated && recorder->writing_counts_as_kept)
        remove_oldest_files(recorder, file);
    free(file);
    recorder->writing = NULL;
}

/* With `wall_ns` 0, to the path itself. */
static void begin_writing(struct pc_recorder *recorder, const struct pc_stretch *stretch,
                          uint64_t wall_ns)
{
    struct pcollect_error error;
    /* A tape has no run if there was no memory for its copy. */
    struct pc_dump_file *file = recorder->writing =
        recorder->tape.run ? calloc(1, sizeof(*file)) : NULL;
    if (!file) {
        lose_dump(recorder, pc_no_memory(&error), &error);
        return;
    }
    int result = pc_replay_open(&file->replay, &recorder->tape, stretch, recorder->names.naming) < 0
                     ? pc_no_memory(&error)
                     : pc_dump_file_open(file, recorder->owner, wall_ns, &error);
    if (result < 0)
        end_writing(recorder, result, &error);
}

static void begin_first(struct pc_recorder *recorder)
{
    const struct pc_dump *dump = recorder->schedule.waiting;
    uint64_t now_ns = now();
    struct pc_stretch stretch = {dump->start_ns, dump->end_ns < now_ns ? dump->end_ns : now_ns,
                                 recorder->drains > 1 ? recorder->drained_ns : now_ns, dump->cause};
    struct pcollect_error cause;
    if (dump->passed_over) {
        pc_fail(&cause, 0, "%s; also %" PRIu64 " time%s since the dump before", dump->cause,
                dump->passed_over, dump->passed_over == 1 ? "" : "s");
        stretch.cause = cause.message;
    }
    recorder->writing_counts_as_kept =
        dump->triggered || recorder->owner->recorder->keep_counts_all;
    begin_writing(recorder, &stretch, pc_clock_ns(CLOCK_REALTIME) - (now_ns - dump->moment_ns));
    pc_schedule_remove_first(&recorder->schedule);
    recorder->drains = 0;
}

static bool has_names(struct pc_recorder *recorder, uint64_t now_ns)
{
    if (!recorder->host.table.writer_threads)
        catch_up_with_names(recorder);
    else
        pc_recorder_take_names(recorder);
    if (!recorder->names.naming || !recorder->host.table.writer_threads ||
        recorder->names.rounds >= recorder->awaited_rounds)
        return true;
    if (now_ns - recorder->due_ns < PATIENCE_FOR_NAMES)
        return false;
    pc_log(recorder->host.context, PCOLLECT_LOG_WARNING,
           "%s: naming does not keep up, so a dump lacks some names", recorder->owner->section);
    return true;
}

/* Called once in each dispatch from when the first dump is due. */
static bool has_all_of_first(struct pc_recorder *recorder, uint64_t now_ns)
{
    unsigned drains = recorder->drains++;
    if (drains && !recorder->tape.capture)
        return true;
    if (drains == 0) {
        recorder->due_ns = now_ns;
        recorder->host.context->account_wanted = true;
    }
    if (drains == 1)
        recorder->drained_ns = now_ns;
    if (drains == DRAINS)
        recorder->awaited_rounds = recorder->rounds;
    return drains >= DRAINS && has_names(recorder, now_ns);
}

/* Returns whether it has to wait for the disk. */
static bool write_some(struct pc_recorder *recorder, bool hurried)
{
    struct pcollect_error error;
    int result = pc_dump_file_step(recorder->writing, hurried, &error);
    if (result < 0 || result == PC_DUMP_WRITTEN)
        end_writing(recorder, result < 0 ? result : 0, &error);
    return result == PC_DUMP_WAITS;
}

static void on_timer(void *context, uint64_t now_ns)
{
    struct pc_recorder *recorder = context;
    const struct pc_schedule *schedule = &recorder->schedule;
    uint64_t due_ns = now_ns + 1;
    if (recorder->writing) {
        due_ns += write_some(recorder, false) ? LOOK_NS : 0;
    } else if (!schedule->count) {
        due_ns = 0;
    } else if (recorder->ending) {
        catch_up_with_names(recorder);
        begin_first(recorder);
    } else if (now_ns < schedule->waiting->end_ns) {
        due_ns = schedule->waiting->end_ns;
    } else if (has_all_of_first(recorder, now_ns)) {
        begin_first(recorder);
    } else {
        due_ns += LOOK_NS;
    }
    pc_loop_set_timer(&recorder->host.context->loop, &recorder->timer, due_ns);
}

void pc_recorder_schedule(struct pc_recorder *recorder)
{
    recorder->timer.fire = on_timer;
    recorder->timer.context = recorder;
    if (!recorder->timer.due_ns || recorder->ending)
        pc_loop_set_timer(&recorder->host.context->loop, &recorder->timer, now());
}

static void write_rest(struct pc_recorder *recorder)
{
    while (recorder->writing)
        if (write_some(recorder, true))
            nanosleep(&(struct timespec){.tv_nsec = PC_MILLISECOND}, NULL);
}

void pc_recorder_finish(struct pc_recorder *recorder, bool last)
{
    uint64_t end_ns = now(), keep_ns = recorder->schedule.keep_ns;
    if (last || recorder->schedule.count)
        catch_up_with_names(recorder);
    for (write_rest(recorder); recorder->schedule.count; write_rest(recorder))
        begin_first(recorder);
    if (last)
        begin_writing(recorder,
                      &(struct pc_stretch){end_ns > keep_ns ? end_ns - keep_ns : 0, end_ns, end_ns,
                                           "the run ended"},
                      0);
    write_rest(recorder);
}
