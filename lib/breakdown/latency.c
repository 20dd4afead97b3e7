#include "lib/breakdown/latency.h"

#include "lib/base/error.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"

enum { SLEEPING_STATES = 0xff }; /* of sched_switch; a higher bit says that it was preempted */

#define IS(field, value)                                                                           \
    {                                                                                              \
        field, UINT64_MAX, value, false                                                            \
    }
#define IS_NOT(field, value)                                                                       \
    {                                                                                              \
        field, UINT64_MAX, value, true                                                             \
    }

struct maker {
    struct pc_arena *arena;
    const struct pc_item *item;
    const struct pc_alternative *alternative;
    struct pc_recipe *recipe;
    bool out_of_memory;
};

/* A NULL spec is an allocation that failed. `second_choice` may be NULL. */
static struct pc_item *add_part(struct maker *maker, const char *spec, const char *second_choice)
{
    struct pc_item *part = &maker->recipe->parts[maker->recipe->part_count++].item;
    struct pc_alternative specs[] = {{spec, maker->alternative->origin},
                                     {second_choice, maker->alternative->origin}};
    *part = (struct pc_item){.name = maker->alternative->text,
                             .number = "",
                             .origin = maker->item->origin,
                             .alternatives = pc_arena_copy(maker->arena, specs, sizeof(specs)),
                             .alternative_count = second_choice ? 2 : 1,
                             .filter_origin = maker->item->filter_origin};
    maker->out_of_memory |= !spec || !part->alternatives;
    return part;
}

/* To the part that was added last. */
static void add_step(struct maker *maker, struct pc_recipe_step step)
{
    struct pc_recipe_part *part = &maker->recipe->parts[maker->recipe->part_count - 1];
    part->steps[part->step_count++] = step;
}

static void add_key(struct maker *maker, const char *const *name)
{
    maker->recipe->by = (struct pc_fields){name, 1, maker->alternative->origin};
}

static void add_thread_span(struct maker *maker, const char *const from[2], const char *const to[2])
{
    maker->recipe->span.match_count = 1;
    maker->recipe->span.within_thread = true;
    add_part(maker, from[0], from[1])->filter = maker->item->filter;
    add_step(maker, (struct pc_recipe_step){PC_ACTION_START, .match = {"thread"}});
    add_part(maker, to[0], to[1]);
    add_step(maker, (struct pc_recipe_step){PC_ACTION_END, .match = {"thread"}});
}

/* A new thread returns from a call that it never made, and exit does not return. */
static void make_syscalls(struct maker *maker, const char *name)
{
    static const char *const key = "syscall";
    const char *from[2] = {"raw_syscalls:sys_enter"}, *to[2] = {"raw_syscalls:sys_exit"};
    if (name) {
        from[0] = pc_arena_printf(maker->arena, "syscalls:sys_enter_%s", name);
        to[0] = pc_arena_printf(maker->arena, "syscalls:sys_exit_%s", name);
    }
    /* The tracepoints of these calls have the names of their second versions. */
    if (name && (strcmp(name, "stat") == 0 || strcmp(name, "fstat") == 0 ||
                 strcmp(name, "lstat") == 0 || strcmp(name, "uname") == 0)) {
        from[1] = from[0];
        to[1] = to[0];
        from[0] = pc_arena_printf(maker->arena, "syscalls:sys_enter_new%s", name);
        to[0] = pc_arena_printf(maker->arena, "syscalls:sys_exit_new%s", name);
    }
    add_thread_span(maker, from, to);
    add_key(maker, &key);
    maker->recipe->span.expects_strays = true;
}

/* `kind` is "u" or "k". The types of the arguments, as in /arg0=string/, are for the entry alone.
 */
static void make_function(struct maker *maker, const char *kind, const char *function)
{
    size_t length = strlen(function);
    if (length && function[length - 1] == '/') {
        const char *terms = memrchr(function, '/', length - 1);
        length = terms ? (size_t)(terms - function) : length;
    }
    const char *from[2] = {pc_arena_printf(maker->arena, "%sprobe:%s", kind, function)};
    const char *to[2] = {
        pc_arena_printf(maker->arena, "%sretprobe:%.*s", kind, (int)length, function)};
    add_thread_span(maker, from, to);
    maker->recipe->span.nests = maker->recipe->uses_frames = true;
    if (!maker->item->filter)
        return;
    /* Otherwise the return of a call that the filter left out would end the call around it. */
    struct pc_item *others = add_part(maker, from[0], NULL);
    maker->out_of_memory |=
        !(others->filter = pc_arena_printf(maker->arena, "!(%s)", maker->item->filter));
    add_step(maker, (struct pc_recipe_step){PC_ACTION_START_UNCOUNTED, .match = {"thread"}});
}

/* A task is also woken while it is still on a CPU, or on the queue after a preemption. So a wakeup
 * never replaces a start, and leaving the CPU settles whether the task waits or sleeps. */
static void make_runqueue(struct maker *maker)
{
    static const struct pc_recipe_step woken = {PC_ACTION_START_IF_IDLE, .match = {"pid"}};
    maker->recipe->span = (struct pc_span){.match_count = 1,
                                           .subject = PC_SUBJECT_MATCHED,
                                           .hears_everyone = true,
                                           .expects_strays = true};
    maker->recipe->keys_from_end = true;
    add_part(maker, "sched:sched_wakeup", NULL);
    add_step(maker, woken);
    add_part(maker, "sched:sched_wakeup_new", NULL);
    add_step(maker, (struct pc_recipe_step){PC_ACTION_START, .match = {"pid"}});
    add_part(maker, "sched:sched_switch", NULL);
    add_step(maker, (struct pc_recipe_step){
                        PC_ACTION_START,
                        {{"prev_state", SLEEPING_STATES, 0, false}, IS_NOT("prev_pid", 0)},
                        .match = {"prev_pid"}});
    add_step(maker, (struct pc_recipe_step){PC_ACTION_CANCEL,
                                            {{"prev_state", SLEEPING_STATES, 0, true}},
                                            .match = {"prev_pid"}});
    add_step(maker, (struct pc_recipe_step){
                        PC_ACTION_END, {IS_NOT("next_pid", 0)}, {"next_pid"}, "next_comm"});
}

/* A request is known by its device and first sector. A flush has no sector of its own. */
static void add_block_part(struct maker *maker, const char *spec, enum pc_action action)
{
    struct pc_recipe_step flush = {
        action, {IS("rwbs[0]", 'F'), IS("nr_sector", 0)}, .match = {"dev", ""}};
    struct pc_item *part = add_part(maker, spec, NULL);
    if (action == PC_ACTION_START)
        part->filter = maker->item->filter;
    if (action == PC_ACTION_CLAIM) /* a write can ask for a flush before it */
        flush.conditions[1].field = NULL;
    add_step(maker,
             (struct pc_recipe_step){action, {IS_NOT("nr_sector", 0)}, .match = {"dev", "sector"}});
    add_step(maker, flush);
}

/* Kernel threads issue many requests on behalf of others, so a request belongs to the task that
 * made it, or put another block in front of it. */
static void make_block(struct maker *maker, bool needs_owners)
{
    static const char *const key = "device";
    maker->recipe->span = (struct pc_span){.match_count = 2,
                                           .nests = true,
                                           .has_claims = needs_owners,
                                           .subject = PC_SUBJECT_OWNER,
                                           .hears_everyone = true,
                                           .expects_strays = true};
    add_block_part(maker, "block:block_rq_issue", PC_ACTION_START);
    add_block_part(maker, "block:block_rq_requeue", PC_ACTION_CANCEL);
    add_block_part(maker, "block:block_rq_complete", PC_ACTION_END);
    if (needs_owners) {
        add_block_part(maker, "block:block_getrq", PC_ACTION_CLAIM);
        add_block_part(maker, "block:block_bio_frontmerge", PC_ACTION_CLAIM);
    }
    add_key(maker, &key);
}

/* What follows "KIND:", or NULL. */
static const char *argument_of(const char *text, const char *kind)
{
    size_t length = strlen(kind);
    return strncmp(text, kind, length) == 0 && text[length] == ':' && text[length + 1]
               ? text + length + 1
               : NULL;
}

static int fail_unknown(const char *spec, struct pcollect_error *error)
{
    static const char *const plain[] = {"latency:syscalls", "latency:runqueue", "latency:block"};
    struct pc_suggestion suggestion = {.typed = spec};
    for (size_t i = 0; i < PC_COUNT(plain); i++)
        pc_suggest(&suggestion, plain[i]);
    return pc_fail(error, -EINVAL,
                   "no such span (there are latency:syscalls, latency:syscalls:NAME, "
                   "latency:runqueue, latency:block, "
                   "latency:uprobe:FILE:FUNCTION and latency:kprobe:FUNCTION)%s",
                   pc_suggestion_hint(&suggestion));
}

int pc_latency_recipe(struct pc_arena *arena, const struct pc_item *item,
                      const struct pc_alternative *alternative, bool needs_owners,
                      struct pc_recipe *recipe, struct pcollect_error *error)
{
    struct maker maker = {arena, item, alternative, recipe, false};
    const char *text = alternative->text + strlen(PC_LATENCY_PREFIX), *argument;
    if (item->functions)
        return pc_fail(error, -EINVAL,
                       "it takes no functions (--ftrace): those are for the function tracer");
    if (strcmp(text, "runqueue") == 0 && item->filter)
        return pc_fail(error, -EINVAL, "it takes no filter: choose its tasks with the target");
    if ((argument = argument_of(text, "syscalls")) || strcmp(text, "syscalls") == 0)
        make_syscalls(&maker, argument);
    else if ((argument = argument_of(text, "uprobe")))
        make_function(&maker, "u", argument);
    else if ((argument = argument_of(text, "kprobe")))
        make_function(&maker, "k", argument);
    else if (strcmp(text, "runqueue") == 0)
        make_runqueue(&maker);
    else if (strcmp(text, "block") == 0)
        make_block(&maker, needs_owners);
    else
        return fail_unknown(alternative->text, error);
    return maker.out_of_memory ? pc_no_memory(error) : 0;
}
