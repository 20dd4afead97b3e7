/* What sets a dump off. */
#include "core/routes/recorder.h"
#include "core/routes/recorder_state.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/format.h"
#include "plugins/outputs/shared/scope.h"

enum { LONGEST_QUOTE = 200 };

static int check_interval(const struct pc_recorder_settings *settings,
                          const struct pcollect_group *group, struct pcollect_error *error)
{
    if (!group->interval_ns)
        return pc_fail(error, -EINVAL, "group %s reports only at the end; give it an interval",
                       group->name);
    if (group->interval_ns > settings->keep_ns)
        return pc_fail(error, -EINVAL,
                       "the interval of group %s is longer than keep_last, so a dump could miss "
                       "what set it off",
                       group->name);
    return 0;
}

int pc_recorder_bind(const struct pc_output *output, struct pc_trigger *trigger,
                     const struct pcollect_group *const *groups, size_t group_count,
                     struct pcollect_error *error)
{
    const struct pc_recorder_settings *settings = output->recorder;
    if (!settings || !settings->trigger)
        return 0;
    int result = pc_trigger_bind(trigger, settings->trigger, groups, group_count, error)
                     ?: check_interval(settings, trigger->group, error);
    return result < 0 ? pc_fail_at(error, result, "%s: bad trigger '%.*s'",
                                   settings->trigger_origin, LONGEST_QUOTE, settings->trigger)
                      : 0;
}

/* With `identity`, less what may change while the scope stays the same. */
static void put_scope(struct pc_buffer *text, const struct pcollect_scope *scope, bool identity)
{
    struct pcollect_key key;
    for (size_t i = 0; i < pc_scope_key_count(scope); i++) {
        if (!pc_scope_key(scope, i, &key) || (identity && !pc_scope_key_identifies(scope, i)))
            continue;
        pc_buffer_printf(text, ", %s = ", key.name);
        pc_key_append(text, &key, pc_buffer_text);
    }
}

static void turn(struct pc_recorder *recorder, const struct pc_trigger *trigger,
                 const struct pcollect_scope *scope)
{
    const char *expression = recorder->owner->recorder->trigger;
    struct pc_buffer cause = {0};
    pc_buffer_printf(&cause, "%.*s (", LONGEST_QUOTE, expression);
    pc_trigger_put_values(trigger, &cause);
    put_scope(&cause, scope, false);
    pc_buffer_char(&cause, ')');
    if (pc_schedule_turn(&recorder->schedule, pc_buffer_string(&cause) ?: expression,
                         pc_clock_ns(CLOCK_MONOTONIC)))
        pc_recorder_schedule(recorder);
    pc_buffer_free(&cause);
}

/* Each scope turns true by itself, so one that stays true hides no other. */
void pc_recorder_watch(struct pc_output *output, struct pc_trigger *trigger,
                       const struct pcollect_counts *counts)
{
    struct pc_recorder *recorder = pc_recorder_of(output->state);
    const struct pcollect_scope *scope;
    struct pc_seen true_now = {0};
    struct pc_buffer keys = {0};
    bool turned = false;
    if (!pc_output_takes_data(output) || !pc_trigger_can_judge(trigger, counts))
        return;
    for (size_t next = 0; (scope = pc_trigger_next(trigger, counts, &next));) {
        keys.length = 0;
        pc_buffer_text(&keys, output->recorder->trigger);
        put_scope(&keys, scope, true);
        uint64_t hash = pc_hash(keys.data, keys.length);
        pc_seen_first(&true_now, hash);
        if (!turned && pc_seen_first(&recorder->true_scopes, hash)) {
            turn(recorder, trigger, scope);
            turned = true;
        }
    }
    pc_seen_clear(&recorder->true_scopes);
    recorder->true_scopes = true_now;
    pc_buffer_free(&keys);
}

int pc_recorder_dump(struct pc_output *output, const char *cause, struct pcollect_error *error)
{
    struct pc_recorder *recorder = pc_recorder_of(output->state);
    if (!pc_schedule_request(&recorder->schedule, cause, pc_clock_ns(CLOCK_MONOTONIC)))
        return pc_fail(error, -EBUSY, "[%s] makes no dump for %.200s, as %d are waiting already",
                       output->section, cause, PC_MOST_WAITING_DUMPS);
    pc_recorder_schedule(recorder);
    return 0;
}
