#include "lib/analysis/profile/analysis.h"

#include "lib/analysis/symbols/source.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/recording/attr.h"
#include "lib/recording/notes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { DEEPEST_WITH_INLINED = 2 * PC_DEEPEST_STACK };

static int status(const struct pc_analysis *analysis)
{
    return pc_resolver_status(&analysis->resolver);
}

static bool allocated(struct pc_analysis *analysis, bool succeeded)
{
    return pc_allocated(&analysis->resolver.binaries, succeeded);
}

/* Puts the resolver's frames into the stack. Returns the bits that any of them has. */
static uint32_t take_frames(const struct pc_analysis *analysis, struct pc_stack *stack)
{
    const struct pc_resolver *resolver = &analysis->resolver;
    uint32_t marks = 0, depth = 0;
    for (size_t i = 0; i < resolver->depth; i++) {
        const struct pc_site *site = resolver->frames[i].site;
        if (!site || site->frame) {
            marks |= stack->frames[depth++] = site ? site->frame : resolver->frames[i].place.frame;
            continue;
        }
        /* Inlined frames give way to those that are still to come. */
        size_t room = DEEPEST_WITH_INLINED - depth - (resolver->depth - i - 1);
        for (size_t level = site->count > room ? site->count - room : 0; level < site->count;
             level++, depth++)
            stack->frames[depth] = !depth || analysis->caller_lines ? site->levels[level].at_line
                                                                    : site->levels[level].function;
    }
    stack->depth = analysis->callers ? depth : 1;
    return marks;
}

static void add_to_profile(struct pc_analysis *analysis, const struct pcollect_sample *sample,
                           const struct pc_share *share, const struct pc_thread *thread)
{
    struct pc_stack *stack = analysis->stack;
    struct pc_origin origin = {analysis->events.items[share->event->index].first,
                               sample->pid,
                               sample->tid,
                               sample->cpu,
                               {0},
                               analysis->tally.cgroup ? analysis->tally.cgroup->text : NULL};
    memcpy(origin.comm, thread->comm, sizeof(origin.comm));
    stack->origin = pc_origin_keep(&origin, analysis->key_bits);
    stack->amount = (struct pc_amount){1, share->period};
    uint32_t marks = take_frames(analysis, stack);
    struct pc_profile *profile = marks & PC_FRAME_PENDING ? &analysis->waiting : &analysis->profile;
    allocated(analysis, pc_profile_add(profile, stack) == 0);
}

static void settle(struct pc_analysis *analysis)
{
    if (status(analysis) < 0 || pc_resolver_settle(&analysis->resolver) < 0)
        return;
    for (size_t i = 0; i < analysis->waiting.stacks.count; i++) {
        struct pc_stack *stack = analysis->waiting.stacks.items[i];
        for (uint32_t *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
            if (*frame & PC_FRAME_PENDING)
                *frame = analysis->resolver.pending.items[*frame & ~PC_FRAME_PENDING]->frame;
        allocated(analysis, pc_profile_add(&analysis->profile, stack) == 0);
    }
    pc_profile_free(&analysis->waiting);
}

/* A traced function is found in its stack by name, which a stand-in does not have. */
void pc_analysis_overlap(struct pc_analysis *analysis)
{
    analysis->resolver.may_defer = pc_kernel_is_busy(&analysis->resolver.kernel);
    for (size_t i = 0; i < analysis->events.count; i++)
        analysis->resolver.may_defer &= !pc_traces_functions(analysis->capture->events[i]);
}

static void take_sample(struct pc_analysis *analysis, const struct pcollect_sample *sample,
                        unsigned cpu_mode)
{
    if (!analysis->started) {
        analysis->started = true;
        pc_filter_start(analysis->filter, analysis->capture, sample->time_ns);
    }
    if (!analysis->first_time) {
        analysis->first_time = sample->time_ns;
        analysis->paused_by_first_ns = analysis->paused_ns;
    }
    analysis->paused_by_last_ns = analysis->paused_ns;
    if (sample->time_ns > analysis->last_time)
        analysis->last_time = sample->time_ns;
    const struct pc_thread *thread =
        pc_task_tree_thread(&analysis->resolver.tasks, sample->pid, sample->tid);
    if (!allocated(analysis, thread) ||
        !pc_filter_has_sample(analysis->filter, sample, thread, analysis->tally.ledger.wall_shift))
        return;
    bool resolved = false;
    for (size_t i = 0; i < analysis->tally.shares.count; i++) {
        struct pc_share share = analysis->tally.shares.items[i];
        struct pc_event_view *event = &analysis->events.items[share.event->index];
        if (!event->selected)
            continue;
        if (!resolved && !analysis->without_frames &&
            pc_resolve(&analysis->resolver, thread, sample, cpu_mode, analysis->callers) < 0)
            return;
        resolved = true;
        share.period += !share.period;
        pc_amount_add(&analysis->events.items[event->first].passed,
                      (struct pc_amount){1, share.period});
        if (analysis->on_sample)
            analysis->on_sample(analysis->context, sample, &share, thread);
        else
            add_to_profile(analysis, sample, &share, thread);
    }
}

static uint64_t earlier(uint64_t time, uint64_t other)
{
    return other && (!time || other < time) ? other : time;
}

/* Of the current run; 0 if it is not known. */
static uint64_t start_of(const struct pc_analysis *analysis)
{
    return earlier(earlier(analysis->first_time, analysis->first_record_time),
                   analysis->after_other_run ? 0 : analysis->capture->clock_ns);
}

/* A pause may have begun before a rotated file or a dump did. */
static void take_pause(struct pc_analysis *analysis, const struct pcollect_note *note)
{
    uint64_t start = start_of(analysis), most = note->time_ns > start ? note->time_ns - start : 0;
    analysis->paused_ns += note->paused_ns < most ? note->paused_ns : most;
}

static void take_sideband(struct pc_analysis *analysis, const struct pc_sideband *sideband)
{
    analysis->first_record_time = analysis->first_record_time ?: sideband->time_ns;
    if (sideband->time_ns > analysis->last_record_time)
        analysis->last_record_time = sideband->time_ns;
    if (analysis->on_sideband)
        analysis->on_sideband(analysis->context, sideband);
    if (sideband->kind == PC_SIDEBAND_NOTE && sideband->note.kind == PCOLLECT_NOTE_PAUSE)
        take_pause(analysis, &sideband->note);
    pc_resolver_apply(&analysis->resolver, sideband);
}

static void take_names(void *context, const struct perf_event_header *record)
{
    struct pc_analysis *analysis = context;
    struct pc_names names;
    if (pc_names_decode(record, &names))
        pc_stored_take(&analysis->resolver.binaries, &names);
}

/* Names are written after their samples, which wait in the order until a note says that they have
 * come. Returns false for a note of another kind. */
static bool take_note_of_names(struct pc_analysis *analysis, const struct perf_event_header *record)
{
    struct pc_names names;
    uint64_t until_ns;
    if (pc_names_decode(record, &names))
        allocated(analysis,
                  pc_order_add(&analysis->stored_names, record, names.subject.time_ns) == 0);
    else if (pc_named_until_decode(record, &until_ns))
        analysis->order.gate = until_ns + 1;
    else
        return false;
    return true;
}

static void pass_seam(struct pc_analysis *analysis, struct pc_seam seam)
{
    pc_analysis_flush(analysis);
    pc_order_flush(&analysis->stored_names);
    pc_order_restart(&analysis->stored_names);
    pc_order_restart(&analysis->order);
    pc_resolver_restart(&analysis->resolver);
    analysis->after_seam = true;
    uint64_t earlier_shift = analysis->tally.ledger.wall_shift;
    if (seam.same_run)
        return;
    pc_cgroup_paths_forget_ids(&analysis->tally.cgroups);
    /* The time between two runs is no part of either, and their clocks may differ. */
    analysis->earlier_runs_ns = pc_analysis_duration(analysis);
    analysis->after_other_run = true;
    analysis->first_time = analysis->last_time = 0;
    analysis->paused_ns = analysis->paused_by_first_ns = analysis->paused_by_last_ns = 0;
    analysis->first_record_time = analysis->last_record_time = 0;
    if (analysis->started && earlier_shift && seam.wall_shift)
        pc_filter_change_clock(analysis->filter, earlier_shift - seam.wall_shift);
}

static void take_record(void *context, const struct perf_event_header *record)
{
    struct pc_analysis *analysis = context;
    union pc_decoded decoded;
    if (analysis->after_seam)
        pc_analysis_describe(analysis, analysis->part);
    if (status(analysis) < 0 || (pc_is_note(record) && take_note_of_names(analysis, record)))
        return;
    struct pc_seam seam;
    if (pc_is_note(record) && pc_seam_decode(record, &seam))
        pass_seam(analysis, seam);
    int result = pc_tally_record(&analysis->tally, analysis->part, record, &decoded);
    if (result == 0 && pc_order_holds(&analysis->stored_names))
        pc_order_deliver_until(&analysis->stored_names, record->type == PERF_RECORD_SAMPLE
                                                            ? decoded.sample.time_ns
                                                            : decoded.sideband.time_ns);
    if (result == -ENOMEM)
        allocated(analysis, false);
    else if (result == 0 && record->type == PERF_RECORD_SAMPLE)
        take_sample(analysis, &decoded.sample, record->misc & PERF_RECORD_MISC_CPUMODE_MASK);
    else if (result == 0)
        take_sideband(analysis, &decoded.sideband);
}

int pc_analysis_init(struct pc_analysis *analysis, const struct pc_symbol_sources *sources,
                     struct pc_filter *filter)
{
    *analysis = (struct pc_analysis){
        .filter = filter,
        .order = {.deliver = take_record, .context = analysis},
        .stack = calloc(1, sizeof(struct pc_stack) + DEEPEST_WITH_INLINED * sizeof(uint32_t)),
        .stored_names = {.deliver = take_names, .context = analysis},
    };
    pc_resolver_init(&analysis->resolver, sources);
    allocated(analysis, analysis->stack);
    return status(analysis);
}

void pc_analysis_forget_events(struct pc_analysis *analysis)
{
    analysis->events.count = 0;
    pc_map_free(&analysis->kinds);
    pc_arena_free(&analysis->names);
    struct pc_ledger ledger = analysis->tally.ledger; /* the run's gaps outlast its events */
    analysis->tally.ledger = (struct pc_ledger){0};
    pc_tally_free(&analysis->tally);
    analysis->tally.ledger = ledger;
    pc_profile_free(&analysis->profile);
    analysis->resolver.build_ids_seen = 0;
}

void pc_analysis_free(struct pc_analysis *analysis)
{
    pc_analysis_forget_events(analysis);
    pc_ledger_free(&analysis->tally.ledger);
    free(analysis->events.items);
    pc_profile_free(&analysis->waiting);
    pc_order_free(&analysis->order);
    pc_order_free(&analysis->stored_names);
    pc_resolver_free(&analysis->resolver);
    free(analysis->stack);
}

static bool is_software(const struct pcollect_capture_event *event, uint64_t config)
{
    return event->attr->type == PERF_TYPE_SOFTWARE && event->attr->config == config;
}

const char *pc_event_unit(const struct pcollect_capture_event *event)
{
    return pc_attr_is_clock(event->attr) || pc_event_is_off_cpu(event) ? "nanoseconds" : "count";
}

uint64_t pc_event_period(const struct pcollect_capture_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    if (pc_event_is_off_cpu(event) || attr->sample_type & PERF_SAMPLE_READ || !attr->sample_period)
        return 0;
    return !attr->freq              ? attr->sample_period
           : pc_attr_is_clock(attr) ? PC_SECOND / attr->sample_freq
                                    : 0;
}

/* Links an event to an earlier one that came from the same event of the config. */
static int join_kind(struct pc_analysis *analysis, const struct pcollect_capture_event *event,
                     struct pc_event_view *view)
{
    const char *pmu = event->spec && event->pmu ? strrchr(view->name, '@') : NULL;
    size_t length =
        pmu && strcmp(pmu + 1, event->pmu) == 0 ? (size_t)(pmu - view->name) : strlen(view->name);
    char *kind =
        analysis->filter->wall_clock
            ? pc_arena_printf(&analysis->names, "%s\nwall-clock", event->group)
            : pc_arena_printf(&analysis->names, "%s\n%.*s", event->group, (int)length, view->name);
    if (!kind)
        return -ENOMEM;
    uintptr_t number = (uintptr_t)pc_map_get_text(&analysis->kinds, kind);
    view->shown = !number || !event->spec;
    if (view->shown)
        return pc_map_put_text(&analysis->kinds, kind, (void *)(event->index + 1));
    struct pc_event_view *first = &analysis->events.items[number - 1];
    first->title = kind + strlen(event->group) + 1;
    view->first = first->first;
    view->next = first->next;
    first->next = (uint32_t)event->index;
    return 0;
}

/* A group's waits and one of its clocks add up to all the time of its threads. */
static bool is_wall_time(const struct pc_analysis *analysis,
                         const struct pcollect_capture_event *event)
{
    bool has_waits = false;
    const char *clock = NULL;
    for (size_t i = 0; i < analysis->capture->event_count; i++) {
        const struct pcollect_capture_event *other = analysis->capture->events[i];
        if (strcmp(other->group, event->group) != 0)
            continue;
        has_waits |= pc_event_is_off_cpu(other);
        if (!clock && pc_attr_is_clock(other->attr) &&
            pc_filter_has_event(analysis->filter, other->name))
            clock = other->name;
    }
    return has_waits && clock && (pc_event_is_off_cpu(event) || strcmp(event->name, clock) == 0);
}

static int add_event(struct pc_analysis *analysis, const struct pcollect_capture_event *event)
{
    struct pc_buffer name = {0};
    pc_escape_terminal(&name, event->name);
    struct pc_event_view view = {
        .name = pc_buffer_string(&name) ? pc_arena_strdup(&analysis->names, name.data) : NULL,
        .selected = !is_software(event, PERF_COUNT_SW_DUMMY) &&
                    pc_filter_has_event(analysis->filter, event->name),
        .first = (uint32_t)event->index};
    pc_buffer_free(&name);
    view.title = view.name;
    if (analysis->filter->wall_clock && view.name)
        view.selected = view.selected && is_wall_time(analysis, event);
    if (!view.name || (view.selected && join_kind(analysis, event, &view) < 0))
        return -ENOMEM;
    return PC_PUSH(&analysis->events, view);
}

struct pc_event_totals pc_analysis_totals(const struct pc_analysis *analysis, size_t event)
{
    struct pc_event_totals totals = {0};
    do {
        const struct pcollect_capture_event *part = analysis->capture->events[event];
        totals.samples += pc_tally_of(&analysis->tally, part).samples;
        totals.throttles += pc_tally_of(&analysis->tally, part).throttles;
        totals.lost += pc_tally_lost(&analysis->tally, part);
    } while ((event = analysis->events.items[event].next));
    return totals;
}

int pc_analysis_describe(struct pc_analysis *analysis, const struct pcollect_capture *capture)
{
    if (!analysis->events.count)
        pc_ledger_anchor(&analysis->tally.ledger, capture);
    if (capture->holds_names && !analysis->resolver.binaries.sources.holds_names)
        analysis->order.gate = 1;
    analysis->after_seam = false;
    analysis->part = capture;
    analysis->capture = analysis->joint ?: capture;
    int result = status(analysis) ?: pc_resolver_describe(&analysis->resolver, capture);
    while (result == 0 && analysis->events.count < analysis->capture->event_count)
        result = add_event(analysis, analysis->capture->events[analysis->events.count]);
    allocated(analysis, result == 0);
    return result;
}

int pc_analysis_feed(struct pc_analysis *analysis, const struct pcollect_records *records)
{
    if (pc_analysis_describe(analysis, records->capture) < 0)
        return -ENOMEM;
    if (analysis->resolver.may_defer && !pc_kernel_is_busy(&analysis->resolver.kernel))
        settle(analysis);
    allocated(analysis, pc_order_feed(&analysis->order, records) == 0);
    return status(analysis);
}

int pc_analysis_flush(struct pc_analysis *analysis)
{
    pc_order_flush(&analysis->order);
    if (analysis->resolver.may_defer)
        settle(analysis);
    return status(analysis);
}

static uint64_t time_between(uint64_t start, uint64_t end, uint64_t paused_ns)
{
    return end > start && end - start > paused_ns ? end - start - paused_ns : 0;
}

uint64_t pc_analysis_duration(const struct pc_analysis *analysis)
{
    uint64_t start = start_of(analysis);
    uint64_t end = analysis->tally.ledger.latest_ns;
    end = end > analysis->last_record_time ? end : analysis->last_record_time;
    return analysis->earlier_runs_ns + (start ? time_between(start, end, analysis->paused_ns) : 0);
}

uint64_t pc_analysis_sampled_time(const struct pc_analysis *analysis)
{
    return analysis->earlier_runs_ns +
           time_between(analysis->first_time, analysis->last_time,
                        analysis->paused_by_last_ns - analysis->paused_by_first_ns);
}

bool pc_event_has_stacks(const struct pcollect_capture_event *event)
{
    return event->attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

bool pc_analysis_has_stacks(const struct pc_analysis *analysis)
{
    for (size_t i = 0; i < analysis->events.count; i++)
        if (pc_event_has_stacks(analysis->capture->events[i]))
            return true;
    return false;
}

struct listener {
    void (*visit)(void *context, const char *text);
    void *context;
};

static void tell(const struct listener *listener, const char *format, ...) PCOLLECT_PRINTF(2, 3);

static void tell(const struct listener *listener, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    listener->visit(listener->context, text);
}

bool pc_analysis_misses_samples(const struct pc_analysis *analysis)
{
    return pc_ledger_misses_something(&analysis->tally.ledger);
}

void pc_analysis_notices(const struct pc_analysis *analysis,
                         void (*visit)(void *context, const char *text), void *context)
{
    pc_ledger_notices(&analysis->tally.ledger, visit, context);
    pc_analysis_naming_notices(analysis, visit, context);
}

enum { MOST_BINARIES = 10 };

static void tell_of_sources(const struct pc_binaries *binaries, const struct listener *listener)
{
    const struct pc_debuginfod *servers = binaries->sources.debuginfod;
    size_t lacking = 0;
    for (size_t i = 0; i < binaries->list.count; i++) {
        const struct pc_binary *binary = binaries->list.items[i];
        const char *problem = pc_binary_source_problem(binary);
        if (problem && ++lacking <= MOST_BINARIES)
            tell(listener, "lines or inlined frames of %s are missing: %s", binary->path, problem);
    }
    if (lacking > MOST_BINARIES)
        tell(listener, "lines or inlined frames of %zu more files are missing",
             lacking - MOST_BINARIES);
    if (servers && servers->problem[0])
        tell(listener, "files could not be fetched from debuginfod: %s", servers->problem);
}

static bool hides_python(const struct pc_binaries *binaries)
{
    bool interprets = false;
    for (size_t id = 1; id < binaries->frames.count; id++) {
        const struct pc_frame *frame = binaries->frames.items[id];
        if (frame && strncmp(frame->name, "py::", strlen("py::")) == 0)
            return false;
        interprets |= frame && strcmp(frame->name, "_PyEval_EvalFrameDefault") == 0;
    }
    return interprets;
}

void pc_binaries_notices(const struct pc_binaries *binaries, bool callers,
                         void (*visit)(void *context, const char *text), void *context)
{
    const struct listener listener = {visit, context};
    size_t nameless = 0;
    for (size_t i = 0; i < binaries->list.count; i++) {
        const struct pc_binary *binary = binaries->list.items[i];
        const char *notice = binary->notice ?: binary->earlier_notice;
        if (notice && ++nameless <= MOST_BINARIES)
            tell(&listener, "no symbols for %s: %s", binary->path, notice);
    }
    if (nameless > MOST_BINARIES)
        tell(&listener, "no symbols for %zu more files", nameless - MOST_BINARIES);
    tell_of_sources(binaries, &listener);
    if (callers && hides_python(binaries))
        tell(&listener, "the stacks show Python's interpreter, but not its functions: run Python "
                        "3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1");
}

void pc_analysis_naming_notices(const struct pc_analysis *analysis,
                                void (*visit)(void *context, const char *text), void *context)
{
    const struct listener listener = {visit, context};
    pc_binaries_notices(&analysis->resolver.binaries, analysis->callers, visit, context);
    if (analysis->tally.lost_sideband)
        tell(&listener, "%" PRIu64 " records of maps and names were lost",
             analysis->tally.lost_sideband);
    for (size_t i = 0; i < analysis->events.count; i++) {
        const struct pcollect_capture_event *event = analysis->capture->events[i];
        if (event->attr->mmap && pc_tally_lost(&analysis->tally, event))
            tell(&listener, "what %s lost may include maps and names that other samples needed",
                 event->name);
    }
    if (analysis->tally.damaged)
        tell(&listener, "the recording is incomplete: %" PRIu64 " damaged records were skipped",
             analysis->tally.damaged);
    /* A few always are, such as those taken while the stack grows. */
    if (analysis->resolver.cut_short > analysis->resolver.unwound / 20)
        tell(&listener,
             "%" PRIu64 " of %" PRIu64
             " stacks go deeper than their copies; --call-graph dwarf,SIZE copies more",
             analysis->resolver.cut_short, analysis->resolver.unwound);
    if (analysis->resolver.at_kernel_limit)
        tell(&listener,
             "%" PRIu64 " stacks are cut at the kernel's limit; raise kernel.perf_event_max_stack, "
             "or record with --call-graph dwarf",
             analysis->resolver.at_kernel_limit);
    if (analysis->resolver.not_unwound)
        tell(&listener, "%" PRIu64 " stack copies were not unwound: that takes x86 or arm64 code",
             analysis->resolver.not_unwound);
}
