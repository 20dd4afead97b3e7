#include "lib/analysis/profile/resolver.h"

#include "lib/analysis/symbols/jit.h"
#include "lib/analysis/symbols/landmarks.h"
#include "lib/analysis/symbols/source.h"
#include "lib/analysis/symbols/storing.h"
#include "lib/recording/chain.h"

enum { CACHE_BITS = 14, TRACER_FRAMES = 6 };

struct pc_cached_place {
    uint64_t address;
    uint64_t binary_address;
    struct pc_place place;
    uint32_t version; /* of the address space */
    const struct pc_site *site;
};

static void share_space(void *space)
{
    ((struct pc_space *)space)->users++;
}

static void release_space(void *space)
{
    pc_space_release(space);
}

static const struct pc_map_keeper space_keeper = {share_space, release_space};

int pc_resolver_init(struct pc_resolver *resolver, const struct pc_symbol_sources *sources)
{
    *resolver = (struct pc_resolver){
        .binaries.sources = *sources,
        .cache = calloc(1 << CACHE_BITS, sizeof(struct pc_cached_place)),
        .frames = calloc(PC_DEEPEST_STACK, sizeof(struct pc_resolved_frame)),
    };
    resolver->no_maps.version = ++resolver->space_versions;
    pc_task_tree_init(&resolver->tasks, &space_keeper);
    int result = pc_kernel_init(&resolver->kernel, &resolver->binaries, &resolver->space_versions);
    pc_allocated(&resolver->binaries, result == 0 && resolver->cache && resolver->frames);
    resolver->unknown_frame = pc_bare_frame(&resolver->binaries, "[unknown]");
    resolver->guest_frame = pc_bare_frame(&resolver->binaries, "[guest]");
    resolver->no_cpu_frame = pc_bare_frame(&resolver->binaries, "[waiting for a CPU]");
    resolver->asleep_frame = pc_bare_frame(&resolver->binaries, "[already asleep]");
    resolver->cut_frame = pc_bare_frame(&resolver->binaries, "[truncated]");
    return pc_resolver_status(resolver);
}

void pc_resolver_free(struct pc_resolver *resolver)
{
    pc_task_tree_free(&resolver->tasks);
    pc_kernel_free(&resolver->kernel);
    pc_binaries_free(&resolver->binaries);
    pc_map_free(&resolver->build_ids);
    pc_map_free(&resolver->pending_by_address);
    free(resolver->pending.items);
    pc_arena_free(&resolver->pending_arena);
    free(resolver->cache);
    free(resolver->frames);
}

void pc_resolver_clear_cache(struct pc_resolver *resolver)
{
    memset(resolver->cache, 0, sizeof(*resolver->cache) << CACHE_BITS);
}

void pc_resolver_restart(struct pc_resolver *resolver)
{
    pc_task_tree_free(&resolver->tasks);
    pc_task_tree_init(&resolver->tasks, &space_keeper);
    pc_kernel_free(&resolver->kernel);
    resolver->kernel = (struct pc_kernel){0};
    pc_binaries_restart(&resolver->binaries);
    pc_allocated(&resolver->binaries, pc_kernel_init(&resolver->kernel, &resolver->binaries,
                                                     &resolver->space_versions) == 0);
    pc_map_free(&resolver->build_ids);
    resolver->build_ids_seen = 0;
    resolver->machine = NULL;
    pc_resolver_clear_cache(resolver);
}

static void mark_space(const struct pc_space *space, uint64_t epoch)
{
    for (size_t i = 0; i < space->count; i++)
        space->mappings[i].binary->used = epoch;
}

static void mark_used(const struct pc_thread_list *list, uint64_t epoch)
{
    const struct pc_space *previous = NULL;
    for (const struct pc_thread *thread = TAILQ_FIRST(list); thread;
         thread = TAILQ_NEXT(thread, link)) {
        const struct pc_space *space = thread->process->maps;
        if (space && space != previous)
            mark_space(space, epoch);
        previous = space;
    }
}

int pc_resolver_sweep(struct pc_resolver *resolver, uint64_t time, uint64_t kept)
{
    uint64_t epoch = ++resolver->binaries.epoch;
    pc_task_tree_sweep(&resolver->tasks, time);
    mark_used(&resolver->tasks.living, epoch);
    mark_used(&resolver->tasks.ended, epoch);
    mark_space(resolver->kernel.space, epoch);
    if (epoch > kept)
        pc_binaries_forget(&resolver->binaries, epoch - kept);
    /* Frames may have gone, and a JIT may have named more code. */
    pc_resolver_clear_cache(resolver);
    return pc_resolver_status(resolver);
}

static uint32_t defer(struct pc_resolver *resolver, const struct pc_mapping *mapping,
                      uint64_t address)
{
    struct pc_pending_frame wanted = {
        address, resolver->kernel.space->version, mapping ? *mapping : (struct pc_mapping){0},
        PC_FRAME_PENDING | (uint32_t)resolver->pending.count, resolver->binaries.time_ns};
    size_t key = offsetof(struct pc_pending_frame, mapping);
    struct pc_pending_frame *pending = pc_map_get(&resolver->pending_by_address, &wanted, key);
    if (!pending) {
        pending = pc_arena_copy(&resolver->pending_arena, &wanted, sizeof(wanted));
        if (!pending || pc_map_put(&resolver->pending_by_address, pending, key, pending) < 0 ||
            PC_PUSH(&resolver->pending, pending) < 0) {
            resolver->binaries.out_of_memory = true;
            return 0;
        }
    }
    return pending->frame;
}

int pc_resolver_settle(struct pc_resolver *resolver)
{
    for (size_t i = 0; i < resolver->pending.count; i++) {
        struct pc_pending_frame *pending = resolver->pending.items[i];
        resolver->binaries.time_ns = pending->time_ns;
        const struct pc_mapping *mapping = pending->mapping.binary ? &pending->mapping : NULL;
        pending->frame = pc_kernel_place(&resolver->kernel, mapping, pending->address).frame;
    }
    resolver->may_defer = false;
    pc_resolver_clear_cache(resolver);
    return pc_resolver_status(resolver);
}

static void fill_kernel(struct pc_resolver *resolver, const struct pc_mapping *mapping,
                        struct pc_cached_place *entry)
{
    struct pc_kernel *kernel = &resolver->kernel;
    bool needs_site = resolver->details & PC_DETAIL_ADDRESSES ||
                      (resolver->details && !mapping && pc_kernel_has_source(kernel));
    if (resolver->may_defer && !needs_site) {
        entry->place.frame = defer(resolver, mapping, entry->address);
        return;
    }
    entry->place = pc_kernel_place(kernel, mapping, entry->address);
    if (needs_site)
        entry->site = pc_site_get(&resolver->binaries, entry->place.frame,
                                  entry->address + (!mapping && pc_kernel_has_source(kernel)
                                                        ? kernel->image->source_shift
                                                        : 0),
                                  resolver->details);
}

/* A return address is looked up by the byte before it, but a trampoline is returned to at its
 * start. That byte then has the offset -1 in it. */
static struct pc_place place_in(struct pc_binaries *binaries, struct pc_binary *binary,
                                uint64_t address)
{
    enum { ALIGNMENT = 4 }; /* which spares most addresses a second look */
    if ((address + 1) % ALIGNMENT == 0) {
        struct pc_place next = pc_binary_place(binaries, binary, address + 1);
        if (next.frame && !next.offset &&
            pc_is_trampoline(binaries->frames.items[next.frame]->name))
            return (struct pc_place){next.frame, UINT32_MAX};
    }
    return pc_binary_place(binaries, binary, address);
}

/* Most programs have no debug info, and a site for each of their addresses would say nothing. */
static bool may_have_site(const struct pc_resolver *resolver, const struct pc_binary *binary)
{
    return resolver->details & PC_DETAIL_ADDRESSES ||
           (resolver->details && !pc_binary_has_no_source(binary));
}

static void fill(struct pc_resolver *resolver, const struct pc_space *space, uint64_t address,
                 struct pc_cached_place *entry)
{
    *entry =
        (struct pc_cached_place){address, 0, {resolver->unknown_frame, 0}, space->version, NULL};
    const struct pc_mapping *mapping = pc_space_find(space, address);
    resolver->binaries.fleeting = false;
    if (space == resolver->kernel.space) {
        fill_kernel(resolver, mapping, entry);
    } else if (mapping) {
        mapping->binary->holders[1] =
            (struct pc_holder){resolver->pid, mapping->start, mapping->end};
        struct pc_binary *binary = pc_binary_load(&resolver->binaries, mapping->binary);
        if (resolver->binaries.storing)
            pc_storing_introduce(&resolver->binaries, mapping->binary);
        entry->binary_address =
            pc_binary_address(binary, address - mapping->start + mapping->offset);
        entry->place = place_in(&resolver->binaries, binary, entry->binary_address);
        if (may_have_site(resolver, binary))
            entry->site = pc_site_get(&resolver->binaries, entry->place.frame,
                                      entry->binary_address, resolver->details);
        pc_jit_explain(&resolver->binaries, binary, space);
    }
    if (resolver->binaries.fleeting)
        entry->version = 0; /* no space has it, so the next sample looks again */
}

/* A return address lies after its call, and so may belong to the next function. */
static inline const struct pc_cached_place *
push(struct pc_resolver *resolver, const struct pc_space *space, uint64_t address, bool exact)
{
    uint64_t inside = address - !exact;
    uint64_t hash = (inside + ((uint64_t)space->version << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    struct pc_cached_place *entry = &resolver->cache[hash >> (64 - CACHE_BITS)];
    if (entry->address != inside || entry->version != space->version)
        fill(resolver, space, inside, entry);
    resolver->frames[resolver->depth++] =
        (struct pc_resolved_frame){address,
                                   {entry->place.frame, entry->place.offset + !exact},
                                   space == resolver->kernel.space,
                                   entry->site};
    return entry;
}

static uint32_t frame_at(const struct pc_resolver *resolver, size_t index)
{
    return resolver->frames[index].place.frame;
}

static const struct pc_frame *frame_numbered(const struct pc_resolver *resolver, uint32_t id)
{
    return id && !(id & PC_FRAME_PENDING) ? resolver->binaries.frames.items[id] : NULL;
}

/* Frames are missing here. */
static void push_cut(struct pc_resolver *resolver)
{
    if (frame_at(resolver, resolver->depth - 1) != resolver->cut_frame)
        resolver->frames[resolver->depth++] =
            (struct pc_resolved_frame){.place.frame = resolver->cut_frame};
}

static bool has_room(const struct pc_resolver *resolver)
{
    enum { MOST_MARKS = 4 };
    return resolver->depth < PC_DEEPEST_STACK - MOST_MARKS;
}

/* The part of the kernel's chain from `first` up to `end`. Only the user's part begins after 0. */
static void push_chain(struct pc_resolver *resolver, const struct pc_space *user,
                       const struct pcollect_sample *sample, size_t first, size_t end)
{
    const struct pc_space *space = sample->kernel && !first ? resolver->kernel.space : user;
    bool exact = !first;
    size_t i = first;
    for (; i < end && has_room(resolver); i++) {
        uint64_t address = sample->stack[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            space = address == (uint64_t)PERF_CONTEXT_KERNEL ? resolver->kernel.space
                    : address == (uint64_t)PERF_CONTEXT_USER ? user
                                                             : NULL;
            exact = true;
        } else if (space && address) {
            /* Code without frame pointers leaves runs of junk, which would make every stack new. */
            if (push(resolver, space, address, exact)->place.frame == resolver->unknown_frame &&
                frame_at(resolver, resolver->depth - 2) == resolver->unknown_frame &&
                resolver->depth > 2)
                resolver->depth--;
            exact = false;
        }
    }
    if (end < sample->stack_depth)
        return;
    bool at_limit = pc_chain_is_at_limit(sample, resolver->binaries.sources.release);
    resolver->at_kernel_limit += at_limit;
    if (at_limit || i < end || pc_chain_is_deferred(sample))
        push_cut(resolver);
}

/* Some runtimes' rules do not say where a thread begins, so a walk goes a little further. */
static bool end_at_thread_start(struct pc_resolver *resolver)
{
    enum { MOST_JUNK = 2 };
    for (size_t junk = 0; junk <= MOST_JUNK && junk < resolver->depth; junk++) {
        const struct pc_frame *frame =
            frame_numbered(resolver, frame_at(resolver, resolver->depth - 1 - junk));
        if (frame && pc_is_thread_start(frame->name)) {
            resolver->depth -= junk;
            return true;
        }
    }
    return false;
}

/* Goes on from the end of a stack copy with what the kernel found by frame pointers. */
static bool rejoin_chain(struct pc_resolver *resolver, const struct pc_unwinder *unwinder,
                         const struct pcollect_sample *sample)
{
    bool seamless;
    size_t skipped = pc_unwind_rejoin(unwinder, &seamless);
    size_t first = pc_chain_user_start(sample) + skipped;
    if (!skipped || first >= sample->stack_depth ||
        !pc_space_find(unwinder->code, sample->stack[first]))
        return false;
    if (!seamless)
        push_cut(resolver);
    push_chain(resolver, unwinder->code, sample, first, sample->stack_depth);
    return true;
}

static void push_unwound(struct pc_resolver *resolver, struct pc_unwinder *unwinder,
                         const struct pcollect_sample *sample)
{
    while (has_room(resolver)) {
        const struct pc_cached_place *at =
            push(resolver, unwinder->code, unwinder->pc, unwinder->exact);
        if (!at->place.frame || at->place.frame == resolver->unknown_frame ||
            !pc_unwind_step(unwinder, &resolver->binaries,
                            resolver->binaries.frames.items[at->place.frame], at->binary_address))
            break;
    }
    resolver->unwound++;
    if (unwinder->finished || rejoin_chain(resolver, unwinder, sample) ||
        end_at_thread_start(resolver))
        return;
    resolver->cut_short += unwinder->missed_slot != 0;
    push_cut(resolver);
}

static void push_with_copy(struct pc_resolver *resolver, const struct pc_space *user,
                           const struct pcollect_sample *sample)
{
    const struct pc_unwind_machine *machine =
        pc_unwind_machine_for(resolver->machine, sample->user_abi);
    size_t user_start = pc_chain_user_start(sample);
    struct pc_unwinder unwinder;
    if (machine &&
        pc_unwind_start(&unwinder, machine, sample->event->attr->sample_regs_user,
                        sample->user_registers, sample->user_stack, sample->user_stack_size)) {
        unwinder.code = user;
        unwinder.in_kernel = sample->kernel;
        push_chain(resolver, user, sample, 0, user_start);
        push_unwound(resolver, &unwinder, sample);
        return;
    }
    push_chain(resolver, user, sample, 0, sample->stack_depth);
    if (user_start == sample->stack_depth) {
        resolver->not_unwound++;
        push_cut(resolver);
    }
}

/* The processor keeps the last 16 or 32 calls, and only those made since it began to record. */
static bool branches_reach_start(const struct pc_resolver *resolver, size_t count)
{
    const struct pc_frame *last = frame_numbered(resolver, frame_at(resolver, resolver->depth - 1));
    if (!last || !last->named)
        return count != 16 && count != 32;
    return pc_is_thread_start(last->name) || strcmp(last->name, "main") == 0;
}

static void push_with_branches(struct pc_resolver *resolver, const struct pc_space *user,
                               const struct pcollect_sample *sample)
{
    size_t user_start = pc_chain_user_start(sample);
    bool has_user_place = user_start < sample->stack_depth;
    push_chain(resolver, user, sample, 0, user_start + has_user_place);
    if (!has_user_place && has_room(resolver))
        push(resolver, user, sample->kernel ? sample->branches[0].to : sample->ip, true);
    for (size_t i = 0; i < sample->branch_count && has_room(resolver); i++)
        push(resolver, user, sample->branches[i].from, true);
    if (!branches_reach_start(resolver, sample->branch_count))
        push_cut(resolver);
}

static void push_callers(struct pc_resolver *resolver, const struct pc_space *user,
                         const struct pcollect_sample *sample)
{
    if (sample->branch_count && pc_branches_are_callers(sample))
        push_with_branches(resolver, user, sample);
    else if (sample->user_registers && sample->event->attr->sample_type & PERF_SAMPLE_STACK_USER)
        push_with_copy(resolver, user, sample);
    else
        push_chain(resolver, user, sample, 0, sample->stack_depth);
}

static void drop_callers(struct pc_resolver *resolver, size_t count)
{
    resolver->depth -= count;
    memmove(resolver->frames + 1, resolver->frames + count + 1,
            (resolver->depth - 1) * sizeof(*resolver->frames));
}

/* The stack runs through the tracer before it comes to the traced function. */
static void drop_tracer(struct pc_resolver *resolver)
{
    for (size_t i = 1; i <= TRACER_FRAMES && i < resolver->depth; i++) {
        if (frame_at(resolver, i) == frame_at(resolver, 0)) {
            drop_callers(resolver, i);
            return;
        }
    }
}

/* A stack starts at the sample's place again, or for a precise event a few instructions on. The
 * exception is a user stack under a kernel sample, or the reverse. */
static bool repeats_leaf(const struct pc_resolver *resolver)
{
    return resolver->depth > 1 && resolver->frames[0].in_kernel == resolver->frames[1].in_kernel &&
           frame_at(resolver, 1) != resolver->cut_frame;
}

/* The function tracer's samples point into the tracer. The function is their first field. */
static bool traced_function(const struct pcollect_sample *sample, uint64_t *address)
{
    enum { COMMON_FIELDS = 8 };
    if (sample->raw_size < COMMON_FIELDS + sizeof(*address) || !pc_traces_functions(sample->event))
        return false;
    memcpy(address, (const char *)sample->raw + COMMON_FIELDS, sizeof(*address));
    return true;
}

/* A leaf of its own tells it from waits for anything else, in every form of report. */
static void mark_wait_for_cpu(struct pc_resolver *resolver, bool callers)
{
    memmove(resolver->frames + 1, resolver->frames, resolver->depth * sizeof(*resolver->frames));
    resolver->frames[0] = (struct pc_resolved_frame){.place.frame = resolver->no_cpu_frame};
    resolver->depth += callers;
}

int pc_resolve(struct pc_resolver *resolver, const struct pc_thread *thread,
               const struct pcollect_sample *sample, unsigned cpu_mode, bool callers)
{
    const struct pc_space *user = thread->process->maps ?: &resolver->no_maps;
    uint64_t address = sample->ip;
    bool traced = traced_function(sample, &address);
    resolver->depth = 0;
    resolver->pid = thread->process->pid;
    resolver->binaries.time_ns = sample->time_ns;
    if (cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL || cpu_mode == PERF_RECORD_MISC_GUEST_USER) {
        resolver->frames[resolver->depth++] =
            (struct pc_resolved_frame){address, {resolver->guest_frame, 0}, false, NULL};
        return pc_resolver_status(resolver);
    }
    push(resolver, sample->kernel || traced ? resolver->kernel.space : user, address, true);
    if (callers)
        push_callers(resolver, user, sample);
    if (traced)
        drop_tracer(resolver);
    else if (repeats_leaf(resolver))
        drop_callers(resolver, 1);
    if (!sample->ip && pc_event_is_off_cpu(sample->event)) /* and /proc did not say where */
        resolver->frames[0].place.frame = resolver->asleep_frame;
    if (sample->weight && pc_event_is_off_cpu(sample->event))
        mark_wait_for_cpu(resolver, callers);
    return pc_resolver_status(resolver);
}
