/* The keys of [collect] that say when a run counts: delay, paused and control. */
#include "lib/base/ascii.h"
#include "lib/base/number.h"
#include "lib/config/compiler.h"

#include <limits.h>

static int refuse(struct pc_compiler *compiler, const struct pc_value *value, const char *cause)
{
    return pc_fail(compiler->error, -EINVAL, "%s: bad %s '%.200s': %s", value->origin, value->key,
                   value->text, cause);
}

static int compile_delay(struct pc_compiler *compiler, const struct pc_value *value)
{
    struct pc_settings *settings = compiler->settings;
    if (!value)
        return 0;
    if (value->text[0] == '-')
        return refuse(compiler, value,
                      "it cannot be negative; to start paused, use -D -1 or 'paused = yes'");
    if (strchr(value->text, '-'))
        return refuse(compiler, value,
                      "it is one time, not a range; --duration ends the run, and --control "
                      "pauses it");
    if (pc_compile_number(compiler, value, PCOLLECT_OPTION_DURATION, NULL,
                          &settings->pauses.delay_ns) < 0)
        return -EINVAL;
    if (settings->pauses.delay_ns && settings->pauses.paused)
        return refuse(compiler, value,
                      "'paused = yes' waits to be resumed, and a delay does not; use one of them");
    if (settings->duration_ns && settings->pauses.delay_ns >= settings->duration_ns)
        return refuse(compiler, value,
                      "the run would be over by then, since its duration includes the delay");
    return 0;
}

static int compile_control(struct pc_compiler *compiler, const struct pc_value *value,
                           struct pc_control_settings *control)
{
    static const char forms[] = "it must be fifo:CTL, fifo:CTL,ACK, fd:N or fd:N,M";
    struct pc_words ends;
    if (!value)
        return 0;
    size_t length = pc_word_length(value->text, "");
    const char *colon = pc_skip_space(value->text + length);
    bool has_paths = pc_spells(value->text, length, "fifo");
    if (*colon != ':' || !(has_paths || pc_spells(value->text, length, "fd")))
        return refuse(compiler, value, forms);
    int result = pc_split_words(compiler->arena, colon + 1, &ends, compiler->error);
    if (result < 0)
        return pc_blame(compiler->error, result, value->origin);
    if (ends.count == 0 || ends.count > PC_CONTROL_ENDS)
        return refuse(compiler, value, forms);
    control->text = pc_keep(compiler, value->text);
    control->origin = pc_keep(compiler, value->origin);
    control->end_count = ends.count;
    for (size_t i = 0; i < ends.count; i++) {
        uint64_t number = 0;
        if (!has_paths && (pc_parse_u64(ends.items[i], &number) < 0 || number > INT_MAX))
            return refuse(compiler, value, "fd: takes the numbers of descriptors, as in fd:3,4");
        control->ends[i] = (struct pc_control_end){has_paths ? ends.items[i] : NULL, (int)number};
    }
    return 0;
}

int pc_compile_pauses(struct pc_compiler *compiler, const struct pc_section *collect)
{
    struct pc_pause_settings *pauses = &compiler->settings->pauses;
    uint64_t paused = 0;
    if (pc_compile_number(compiler, pc_section_value(collect, "paused"), PCOLLECT_OPTION_BOOL, NULL,
                          &paused) < 0)
        return -EINVAL;
    pauses->paused = paused;
    return compile_delay(compiler, pc_section_value(collect, "delay"))
               ?: compile_control(compiler, pc_section_value(collect, "control"), &pauses->control);
}
