/* A capture as a config. Specs are made from the attrs, with names wherever numbers would differ on
 * another machine. */
#include "lib/base/ascii.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/config/spec.h"
#include "lib/recording/generic_names.h"
#include "lib/recording/record.h"

#include <linux/hw_breakpoint.h>
#include <pcollect/recording.h>
#include <stdio.h>

enum { LONGEST_NAME = 100, MODIFIERS_SIZE = 16 };

/* The first event of a [group] gives it its rate. */
struct section {
    const char *header;
    const struct perf_event_attr *rate, *stack; /* of the events that give it those keys */
};

struct rebuild {
    const struct pcollect_capture *capture;
    struct pcollect_config *config;
    struct pcollect_error *error;
    struct pc_arena arena;
    struct pc_map sections, names;
    struct pc_map only_uses; /* by type and config: the event, unless there are several */
    struct pc_buffer terms, list;
    int result;
};

static const char *check(struct rebuild *rebuild, const char *text)
{
    if (!text && rebuild->result == 0)
        rebuild->result = pc_no_memory(rebuild->error);
    return text ?: "";
}

#define TEXT(rebuild, ...) check(rebuild, pc_arena_printf(&(rebuild)->arena, __VA_ARGS__))

static void set(struct rebuild *rebuild, const char *section, const char *key, const char *value)
{
    if (value && rebuild->result == 0)
        rebuild->result = pcollect_config_set(rebuild->config, section, key, value, "the recording",
                                              rebuild->error);
}

static void remember(struct rebuild *rebuild, struct pc_map *map, const char *key, void *value)
{
    if (pc_map_put_text(map, key, value) < 0)
        check(rebuild, NULL);
}

static void add_term(struct rebuild *rebuild, const char *term)
{
    pc_buffer_printf(&rebuild->terms, "%s%s", rebuild->terms.length ? "," : "", term);
}

static const char *breakpoint_name(struct rebuild *rebuild, const struct perf_event_attr *attr)
{
    return TEXT(rebuild, "mem:0x%llx/%llu:%s%s%s", (unsigned long long)attr->bp_addr,
                (unsigned long long)attr->bp_len, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
                attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
}

/* A probe's attr has an offset into one build of a file. Its spec has the function. */
static const char *probe_name(struct rebuild *rebuild, const char *spec)
{
    struct pc_parsed_spec parsed;
    if (rebuild->result < 0 ||
        (rebuild->result = pc_spec_parse(&rebuild->arena, spec, &parsed, rebuild->error)) < 0)
        return "";
    for (size_t i = 0; i < parsed.spec.term_count; i++)
        add_term(rebuild, TEXT(rebuild, "%s=%s", parsed.spec.terms[i].name,
                               parsed.spec.terms[i].value ?: ""));
    const char *colon = strchr(parsed.spec.name, ':');
    bool whole = colon && (spec[0] == 'k' || strchr(colon + 1, ':'));
    return whole ? parsed.spec.name : parsed.whole_name ?: parsed.spec.name;
}

static const char *pmu_name(struct rebuild *rebuild, const struct pcollect_capture_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    const uint64_t *words = (const uint64_t *)attr;
    uint64_t more[] = {attr->config1, attr->config2, words[PERF_ATTR_SIZE_VER7 / sizeof *words]};
    bool plain = !event->pmu || strcmp(event->pmu, "cpu") == 0;
    if (attr->type == PERF_TYPE_RAW && plain && !more[0] && !more[1] && !more[2])
        return TEXT(rebuild, "r%llx", (unsigned long long)attr->config);
    add_term(rebuild, TEXT(rebuild, "config=0x%llx", (unsigned long long)attr->config));
    for (int i = 0; i < 3; i++)
        if (more[i])
            add_term(rebuild, TEXT(rebuild, "config%d=0x%llx", i + 1, (unsigned long long)more[i]));
    return event->pmu ?: attr->type == PERF_TYPE_RAW ? "cpu" : NULL;
}

/* The spec up to its terms, which are left in rebuild->terms. NULL if the capture does not tell. */
static const char *base_name(struct rebuild *rebuild, const struct pcollect_capture_event *event)
{
    const struct perf_event_attr *attr = event->attr;
    char generic[PC_GENERIC_NAME_SIZE];
    rebuild->terms.length = 0;
    if (attr->type == PERF_TYPE_TRACEPOINT && !(event->probe && event->spec))
        return event->tracepoint;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return breakpoint_name(rebuild, attr);
    if (event->probe && event->spec)
        return probe_name(rebuild, event->spec);
    if (!pc_generic_name((struct pc_generic){attr->type, (uint32_t)attr->config}, generic))
        return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE
                   ? NULL
                   : pmu_name(rebuild, event);
    if (!(attr->config >> PERF_PMU_TYPE_SHIFT))
        return TEXT(rebuild, "%s", generic);
    add_term(rebuild, generic);
    return event->pmu;
}

static void modifiers_of(const struct pcollect_capture_event *event, char letters[MODIFIERS_SIZE])
{
    const struct perf_event_attr *attr = event->attr;
    bool levels = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
    /* perf leaves guests out unasked, and the engine does so where a PMU needs it. */
    bool host = attr->exclude_guest && !attr->exclude_host && event->spec;
    snprintf(letters, MODIFIERS_SIZE, "%s%s%s%s%s%s%s%s%s%.*s",
             levels && !attr->exclude_user ? "u" : "", levels && !attr->exclude_kernel ? "k" : "",
             levels && !attr->exclude_hv ? "h" : "", attr->exclude_idle ? "I" : "",
             attr->exclude_host ? "G" : "", host ? "H" : "", attr->pinned ? "D" : "",
             attr->exclusive ? "e" : "", attr->sample_type & PERF_SAMPLE_READ ? "S" : "",
             (int)attr->precise_ip, "ppp");
}

static const char *rate_key(const struct perf_event_attr *attr)
{
    return attr->freq ? "frequency" : "period";
}

static bool unwinds_copies(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_STACK_USER &&
           (attr->exclude_callchain_user || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN));
}

static const char *stack_of(const struct perf_event_attr *attr)
{
    return unwinds_copies(attr) ? "dwarf" : attr->sample_type & PERF_SAMPLE_CALLCHAIN ? "fp" : NULL;
}

/* perf's recordings have no sections, and their events all go into one. */
static const char *section_name(const struct pcollect_capture_event *event)
{
    return event->target ? event->group : "record";
}

/* The first of a section's events with the fullest kind of stack. */
static const struct perf_event_attr *fullest_stack(const struct pcollect_capture *capture,
                                                   const struct pcollect_capture_event *first)
{
    const uint64_t kinds = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    const struct perf_event_attr *fullest = first->attr;
    for (size_t i = first->index; i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        if (!event->replaced && strcmp(section_name(event), section_name(first)) == 0 &&
            (event->attr->sample_type & kinds) > (fullest->sample_type & kinds))
            fullest = event->attr;
    }
    return fullest;
}

static void add_stack_terms(struct rebuild *rebuild, const struct perf_event_attr *attr,
                            const struct perf_event_attr *usual)
{
    const char *stack = stack_of(attr) ?: "no";
    bool copies = unwinds_copies(attr);
    /* The kernel gives some events no user stack, whatever their group asks for. */
    bool kernel_only = stack_of(attr) && !copies && attr->exclude_callchain_user;
    if (kernel_only || (strcmp(stack, stack_of(usual) ?: "no") == 0 &&
                        (!copies || attr->sample_stack_user == usual->sample_stack_user)))
        return;
    add_term(rebuild, TEXT(rebuild, "call-graph=%s", stack));
    if (copies)
        add_term(rebuild, TEXT(rebuild, "stack-size=%u", attr->sample_stack_user));
}

static const struct section *section_of(struct rebuild *rebuild,
                                        const struct pcollect_capture_event *event)
{
    const char *name = section_name(event);
    const struct perf_event_attr *attr = event->attr;
    struct section *section = pc_map_get_text(&rebuild->sections, name);
    if (!section) {
        if (!(section = PC_NEW(&rebuild->arena, struct section, 1)))
            return NULL;
        *section = (struct section){TEXT(rebuild, "group %s", name), attr,
                                    fullest_stack(rebuild->capture, event)};
        remember(rebuild, &rebuild->sections, name, section);
        set(rebuild, section->header, "target", event->target);
        set(rebuild, section->header, "cpus", event->cpus);
        set(rebuild, section->header, "packages", event->packages);
        set(rebuild, section->header, attr->sample_period ? rate_key(attr) : "sample",
            attr->sample_period ? TEXT(rebuild, "%llu", (unsigned long long)attr->sample_period)
                                : "yes");
        set(rebuild, section->header, "stack", stack_of(section->stack));
        if (unwinds_copies(section->stack))
            set(rebuild, section->header, "stack_size",
                TEXT(rebuild, "%u", section->stack->sample_stack_user));
    }
    if (attr->sample_type & PERF_SAMPLE_ADDR && attr->type != PERF_TYPE_BREAKPOINT)
        set(rebuild, section->header, "addresses", "yes");
    return section;
}

/* True if it was given by a user, and can be written as a term's value or a section's name. */
static bool has_own_name(const struct pcollect_capture_event *event, const char *base)
{
    const char *name = event->name;
    size_t length = strlen(base);
    bool derived = strncmp(name, base, length) == 0 && strchr(":/@", name[length]);
    return !derived && !(event->spec && strcmp(name, event->spec) == 0) &&
           !name[pc_word_length(name, "-.")] && strlen(name) <= LONGEST_NAME;
}

static const char *identity_of(struct rebuild *rebuild, const struct perf_event_attr *attr)
{
    return TEXT(rebuild, "%u %llx", attr->type, (unsigned long long)attr->config);
}

/* Declares an [event], as a filter needs, and returns its name. One that is named like its spec
 * would hide other uses of that spec, so where there may be any it gets a number. */
static const char *declare(struct rebuild *rebuild, const struct pcollect_capture_event *event,
                           const char *base, const char *spec)
{
    const char *name = has_own_name(event, base) ? event->name : spec;
    if (pc_map_get_text(&rebuild->names, name) ||
        (name == spec &&
         pc_map_get_text(&rebuild->only_uses, identity_of(rebuild, event->attr)) != event))
        name = TEXT(rebuild, "%s#%zu", name, event->index + 1);
    remember(rebuild, &rebuild->names, name, rebuild);
    const char *header = TEXT(rebuild, "event %s", name);
    set(rebuild, header, "spec", spec);
    set(rebuild, header, "filter", event->filter);
    set(rebuild, header, "functions", event->functions);
    return name;
}

static void add_item(struct rebuild *rebuild, const struct section *section,
                     const struct pcollect_capture_event *event, const char *letters)
{
    const struct perf_event_attr *attr = event->attr;
    const char *base = base_name(rebuild, event);
    bool declared = event->filter || event->functions;
    if (!base) {
        rebuild->result =
            rebuild->result
                ?: pc_fail(rebuild->error, -ENODATA,
                           "the recording does not say what kind of event '%s' is", event->name);
        return;
    }
    if (attr->sample_period &&
        (attr->sample_period != section->rate->sample_period || attr->freq != section->rate->freq))
        add_term(rebuild, TEXT(rebuild, "%s=%llu", attr->freq ? "freq" : "period",
                               (unsigned long long)attr->sample_period));
    if (attr->sample_period)
        add_stack_terms(rebuild, attr, section->stack);
    if (!declared && has_own_name(event, base))
        add_term(rebuild, TEXT(rebuild, "name=%s", event->name));
    const char *spec = rebuild->terms.length
                           ? TEXT(rebuild, "%s/%s/%s", base,
                                  check(rebuild, pc_buffer_string(&rebuild->terms)), letters)
                           : TEXT(rebuild, "%s%s%s", base, *letters ? ":" : "", letters);
    pc_buffer_text(&rebuild->list, declared ? declare(rebuild, event, base, spec) : spec);
}

/* One spec gives a probe on each function of that name. */
static bool repeats_probe(const struct pcollect_capture *capture, size_t index)
{
    const struct pcollect_capture_event *event = capture->events[index];
    const struct pcollect_capture_event *before = index ? capture->events[index - 1] : NULL;
    return event->probe && before && strcmp(event->name, before->name) == 0 &&
           strcmp(event->group, before->group) == 0;
}

static void add_kernel_group(struct rebuild *rebuild, const struct pcollect_capture_event *leader)
{
    const struct pcollect_capture_event *const *members = rebuild->capture->events + leader->index;
    const struct section *section = NULL;
    char shared[MODIFIERS_SIZE], own[MODIFIERS_SIZE];
    bool braced = leader->member_count > 1, alike = braced;
    modifiers_of(leader, shared);
    for (size_t i = 1; i < leader->member_count; i++) {
        modifiers_of(members[i], own);
        alike &= strcmp(own, shared) == 0;
    }
    rebuild->list.length = 0;
    for (size_t i = 0; i < leader->member_count; i++) {
        if (!(section = section_of(rebuild, members[i]))) {
            check(rebuild, NULL);
            return;
        }
        if (pc_event_is_off_cpu(members[i])) {
            set(rebuild, section->header, "off_cpu", "yes");
            if (!stack_of(section->stack))
                set(rebuild, section->header, "stack", "none");
            return;
        }
        if (i && repeats_probe(rebuild->capture, leader->index + i))
            continue;
        modifiers_of(members[i], own);
        pc_buffer_text(&rebuild->list, i ? "," : braced ? "{" : "");
        add_item(rebuild, section, members[i], alike ? "" : own);
    }
    if (braced)
        pc_buffer_printf(&rebuild->list, "}%s%s", alike && *shared ? ":" : "", alike ? shared : "");
    if (section)
        set(rebuild, section->header, "events", check(rebuild, pc_buffer_string(&rebuild->list)));
}

/* perf adds one of these for maps and names. */
static bool is_tracker(const struct pcollect_capture_event *event)
{
    return event->attr->type == PERF_TYPE_SOFTWARE && event->attr->config == PERF_COUNT_SW_DUMMY &&
           !event->spec && event->member_count == 1;
}

int pcollect_capture_config(const struct pcollect_capture *capture, struct pcollect_config *config,
                            struct pcollect_error *error)
{
    struct rebuild rebuild = {.capture = capture, .config = config, .error = error};
    for (size_t i = 0; i < capture->label_count; i++)
        set(&rebuild, "labels", capture->labels[i].name, capture->labels[i].value);
    for (size_t i = 0; i < capture->event_count; i++) {
        const char *identity = identity_of(&rebuild, capture->events[i]->attr);
        remember(&rebuild, &rebuild.only_uses, identity,
                 pc_map_get_text(&rebuild.only_uses, identity) ? (void *)&rebuild
                                                               : (void *)capture->events[i]);
    }
    for (size_t i = 0; rebuild.result == 0 && i < capture->event_count; i++) {
        const struct pcollect_capture_event *event = capture->events[i];
        if (event->member_count && !event->replaced && !is_tracker(event) &&
            !repeats_probe(capture, i))
            add_kernel_group(&rebuild, event);
    }
    if (rebuild.result == 0 && !rebuild.sections.count)
        rebuild.result = pc_fail(error, -ENODATA, "the recording has no events");
    pc_buffer_free(&rebuild.terms);
    pc_buffer_free(&rebuild.list);
    pc_map_free(&rebuild.sections);
    pc_map_free(&rebuild.names);
    pc_map_free(&rebuild.only_uses);
    pc_arena_free(&rebuild.arena);
    return rebuild.result;
}
