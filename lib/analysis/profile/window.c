#include "lib/analysis/profile/window.h"

#include "lib/base/ascii.h"
#include "lib/containers/labels.h"
#include "lib/recording/attr.h"

#include <inttypes.h>

enum {
    /* Past this, a new stack keeps only its innermost frame. Past twice this, not even that. */
    MOST_BYTES = 32 << 20,
    ENTRY_BYTES = 96,   /* besides its contents, roughly, for each stack, frame and label */
    BINARY_BYTES = 4096 /* likewise */
};

struct pc_window_cgroup {
    struct pc_pprof_labels labels;
    char path[];
};

static bool allocated(struct pc_window *window, bool succeeded)
{
    return pc_allocated(&window->code, succeeded);
}

struct pc_window *pc_window_new(const struct pc_analysis *analysis, struct pc_kubelet *kubelet,
                                uint64_t start_ns)
{
    struct pc_window *window = malloc(sizeof(*window));
    if (!window)
        return NULL;
    *window = (struct pc_window){
        .analysis = analysis, .kubelet = kubelet, .start_ns = start_ns, .end_ns = UINT64_MAX};
    pc_window_describe(window);
    return window;
}

void pc_window_free(struct pc_window *window)
{
    pc_profile_free(&window->profile);
    pc_binaries_free(&window->code);
    free(window->frame_ids.items);
    free(window->events.items);
    free(window->event_ids.items);
    pc_map_free(&window->cgroups);
    free(window->unnamed.items);
    pc_ledger_free(&window->ledger);
    pc_arena_free(&window->arena);
    free(window);
}

static bool has_event_named(const struct pc_window *window, const char *name)
{
    for (size_t i = 0; i < window->events.count; i++)
        if (strcmp(window->events.items[i].shown.name, name) == 0)
            return true;
    return false;
}

/* Servers know time on a CPU as "cpu", and take only letters, digits and "_" in the name. */
static const char *name_event(struct pc_window *window, const struct pcollect_capture_event *event,
                              const char *title)
{
    const char *plain = pc_attr_is_clock(event->attr) ? "cpu" : title;
    for (unsigned attempt = 0;; attempt++) {
        char *name = attempt == 0   ? pc_arena_strdup(&window->arena, plain)
                     : attempt == 1 ? pc_arena_printf(&window->arena, "%s_%s", event->group, plain)
                                    : pc_arena_printf(&window->arena, "%s_%s_%u", event->group,
                                                      plain, attempt);
        for (char *at = name; at && *at; at++)
            if (!pc_is_word(*at))
                *at = '_';
        if (!name || !has_event_named(window, name))
            return name;
    }
}

static uint32_t find_event(struct pc_window *window, const struct pcollect_capture_event *event,
                           const char *title)
{
    for (size_t i = 0; i < window->events.count; i++)
        if (strcmp(window->events.items[i].group, event->group) == 0 &&
            strcmp(window->events.items[i].title, title) == 0)
            return (uint32_t)i + 1;
    struct pc_window_event added = {
        .group = pc_arena_strdup(&window->arena, event->group),
        .title = pc_arena_strdup(&window->arena, title),
        .shown = {name_event(window, event, title), pc_event_unit(event), pc_event_period(event)}};
    return allocated(window, added.group && added.title && added.shown.name &&
                                 PC_PUSH(&window->events, added) == 0)
               ? (uint32_t)window->events.count
               : 0;
}

void pc_window_describe(struct pc_window *window)
{
    const struct pc_analysis *analysis = window->analysis;
    const struct pc_event_view *views = analysis->events.items;
    window->event_ids.count = 0;
    for (size_t i = 0; i < analysis->events.count; i++) {
        const struct pcollect_capture_event *event = analysis->capture->events[i];
        uint32_t id = views[i].selected && *event->group
                          ? find_event(window, event, views[views[i].first].title)
                          : 0;
        if (!allocated(window, PC_PUSH(&window->event_ids, id) == 0))
            return;
    }
}

/* Returns whether the labels are final. */
static bool label_cgroup(struct pc_window *window, struct pc_window_cgroup *cgroup)
{
    struct pc_cgroup_labels found;
    bool final = pc_cgroup_labels(window->kubelet, cgroup->path, &found);
    if (found.count <= cgroup->labels.count)
        return final;
    struct pcollect_label *items =
        pc_arena_copy(&window->arena, found.items, found.count * sizeof(*items));
    for (size_t i = 0; items && i < found.count; i++)
        if (!(items[i].value = pc_arena_strdup(&window->arena, items[i].value)))
            items = NULL;
    if (allocated(window, items))
        cgroup->labels = (struct pc_pprof_labels){items, found.count};
    window->bytes += found.count * ENTRY_BYTES;
    return final;
}

static struct pc_pprof_labels labels_of(const char *path)
{
    return ((const struct pc_window_cgroup *)(path - offsetof(struct pc_window_cgroup, path)))
        ->labels;
}

static const char *own_cgroup(struct pc_window *window, const char *path)
{
    struct pc_window_cgroup *cgroup = path ? pc_map_get_text(&window->cgroups, path) : NULL;
    if (cgroup || !path || window->bytes > 2 * (size_t)MOST_BYTES)
        return cgroup ? cgroup->path : NULL;
    size_t size = strlen(path) + 1;
    cgroup = pc_arena_alloc(&window->arena, 1, sizeof(*cgroup) + size);
    if (!allocated(window, cgroup))
        return NULL;
    memcpy(cgroup->path, path, size);
    window->bytes += size + ENTRY_BYTES;
    allocated(window, pc_map_put_text(&window->cgroups, cgroup->path, cgroup) == 0);
    if (!label_cgroup(window, cgroup))
        allocated(window, PC_PUSH(&window->unnamed, cgroup) == 0);
    return cgroup->path;
}

void pc_window_refresh(struct pc_window *window)
{
    window->frame_ids.count = 0;
    uint64_t revision = pc_kubelet_refresh(window->kubelet);
    if (revision == window->kubelet_revision)
        return;
    window->kubelet_revision = revision;
    size_t kept = 0;
    for (size_t i = 0; i < window->unnamed.count; i++)
        if (!label_cgroup(window, window->unnamed.items[i]))
            window->unnamed.items[kept++] = window->unnamed.items[i];
    window->unnamed.count = kept;
}

static uint32_t copy_frame(struct pc_window *window, const struct pc_frame *frame)
{
    struct pc_binaries *code = &window->code;
    size_t binaries = code->list.count, frames = code->frames.count;
    struct pc_binary *binary = pc_binary_get(code, frame->binary->identity, frame->binary->path);
    if (!binary)
        return 0;
    if (frame->binary->notice && !frame->named)
        pc_binary_notice(code, binary, "%s", frame->binary->notice);
    uint32_t id = pc_binary_frame(code, binary, frame->name, frame->named);
    window->bytes += (code->list.count - binaries) * BINARY_BYTES +
                     (code->frames.count - frames) * (frame->length + ENTRY_BYTES);
    return id;
}

/* 0 if the window does not have it, and may not add it. */
static uint32_t own_frame(struct pc_window *window, uint32_t id, bool may_add)
{
    const struct pc_binaries *theirs = &window->analysis->resolver.binaries;
    size_t known = window->frame_ids.count;
    if (id >= known) {
        if (!allocated(window, PC_RESERVE(&window->frame_ids, theirs->frames.count) == 0))
            return 0;
        window->frame_ids.count = theirs->frames.count;
        memset(window->frame_ids.items + known, 0,
               (theirs->frames.count - known) * sizeof(uint32_t));
    }
    uint32_t *own = &window->frame_ids.items[id];
    if (!*own && may_add)
        *own = copy_frame(window, theirs->frames.items[id]);
    return *own;
}

static void add_stack(struct pc_window *window, const struct pc_stack *stack)
{
    size_t before = window->profile.stacks.count;
    if (!window->code.out_of_memory)
        allocated(window, pc_profile_add(&window->profile, stack) == 0);
    if (window->profile.stacks.count > before)
        window->bytes += sizeof(*stack) + stack->depth * sizeof(uint32_t) + ENTRY_BYTES;
}

static void shorten(struct pc_window *window, struct pc_stack *stack)
{
    bool keeps_leaf = window->bytes <= 2 * (size_t)MOST_BYTES;
    window->shortened++;
    stack->depth = 1 + keeps_leaf;
    stack->frames[keeps_leaf] = pc_bare_frame(&window->code, "[truncated]");
    if (!keeps_leaf)
        stack->origin = pc_origin_keep(&stack->origin, 0);
}

static uint32_t event_id(const struct pc_window *window, const struct pcollect_capture_event *event)
{
    return event->index < window->event_ids.count ? window->event_ids.items[event->index] : 0;
}

void pc_window_add(struct pc_window *window, const struct pc_share *share,
                   const struct pc_thread *thread, const char *cgroup)
{
    const struct pc_resolver *resolver = &window->analysis->resolver;
    struct pc_stack *stack = window->analysis->stack; /* it has no use for it beside `on_sample` */
    uint32_t event = event_id(window, share->event);
    if (!event || window->code.out_of_memory)
        return;
    *stack =
        (struct pc_stack){.amount = {1, share->period},
                          .depth = (uint32_t)resolver->depth,
                          .origin = {.event = event - 1, .cgroup = own_cgroup(window, cgroup)}};
    memcpy(stack->origin.comm, thread->comm, sizeof(stack->origin.comm));
    for (size_t i = 0; i < resolver->depth; i++)
        stack->frames[i] = own_frame(window, resolver->frames[i].place.frame,
                                     window->bytes <= 2 * (size_t)MOST_BYTES);
    if (window->bytes > MOST_BYTES && !pc_profile_find(&window->profile, stack))
        shorten(window, stack);
    add_stack(window, stack);
}

/* As a stack of their own, losses show on servers that drop comments, and totals stay right. */
void pc_window_add_loss(struct pc_window *window, const struct pcollect_capture_event *event,
                        uint64_t lost)
{
    struct pc_stack *stack = window->analysis->stack;
    uint32_t id = event_id(window, event);
    if (!id || !lost)
        return;
    window->events.items[id - 1].lost += lost;
    *stack = (struct pc_stack){
        .amount = {lost, lost * pc_event_period(event)}, .depth = 1, .origin.event = id - 1};
    stack->frames[0] = pc_bare_frame(&window->code, "[lost]");
    add_stack(window, stack);
}

void pc_window_add_note(struct pc_window *window, struct pcollect_note note)
{
    struct pcollect_gap *gap = &note.gap;
    if (note.kind == PCOLLECT_NOTE_GAP) {
        if (gap->start_ns >= window->end_ns || (gap->end_ns && gap->end_ns < window->start_ns))
            return;
        gap->start_ns = gap->start_ns > window->start_ns ? gap->start_ns : window->start_ns;
        gap->end_ns = gap->end_ns < window->end_ns ? gap->end_ns : window->end_ns;
    }
    allocated(window, pc_ledger_add(&window->ledger, &note) == 0);
}

static void add_comments(struct pc_window *window, struct pc_pprof *pprof)
{
    for (size_t i = 0; i < window->events.count; i++)
        pc_pprof_comment_on_loss(pprof, window->events.items[i].title,
                                 window->events.items[i].lost);
    window->ledger.latest_ns = window->end_ns;
    pc_ledger_notices(&window->ledger, pc_pprof_comment, pprof);
    if (window->lacks_records)
        pc_pprof_comment(pprof, "naming fell so far behind, or memory was so short, that records "
                                "were dropped: samples may be missing or misnamed");
    if (window->shortened)
        pc_buffer_printf(&pprof->comments,
                         "the stacks of %" PRIu64
                         " samples are cut, since the profile is past its limit of %d MiB%c",
                         window->shortened, MOST_BYTES >> 20, '\0');
    pc_binaries_notices(&window->code, true, pc_pprof_comment, pprof);
}

int pc_window_write(struct pc_window *window, uint64_t wall_shift, struct pc_buffer *out)
{
    const struct pcollect_capture *capture = window->analysis->capture;
    struct pc_pprof_event *events =
        PC_NEW(&window->arena, struct pc_pprof_event, window->events.count);
    pc_window_refresh(window);
    if (!events || window->code.out_of_memory)
        return -ENOMEM;
    for (size_t i = 0; i < window->events.count; i++)
        events[i] = window->events.items[i].shown;
    struct pc_pprof pprof = {.profile = &window->profile,
                             .binaries = &window->code,
                             .events = events,
                             .event_count = window->events.count,
                             .labels = {capture->labels, capture->label_count},
                             .labels_of = labels_of,
                             .wall_ns = window->start_ns + wall_shift,
                             .duration_ns = window->end_ns - window->start_ns};
    add_comments(window, &pprof);
    return pc_pprof_encode(&pprof, out);
}
