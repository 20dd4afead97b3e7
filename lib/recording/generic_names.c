#include "lib/recording/generic_names.h"

#include "lib/base/ascii.h"
#include "lib/base/vector.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

/* The tables hold arrays, not pointers, so that loading a plugin has nothing to relocate. */
static const struct named_event {
    char name[24], other_name[22];
    uint8_t type, config;
    char description[64];
} named_events[] = {
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles, at the frequency of the moment"},
    {"instructions", "", HARDWARE(INSTRUCTIONS), "instructions retired"},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES), "accesses, mostly to the last cache"},
    {"cache-misses", "", HARDWARE(CACHE_MISSES), "misses, mostly in the last cache"},
    {"branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired"},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES), "branches mispredicted"},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES), "cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "cycles spent waiting for instructions"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "cycles spent waiting for data or execution units"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES), "CPU cycles, at a fixed frequency"},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK), "time by each CPU's clock"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK), "time that tasks were running"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults of every kind"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "switches from one task to another"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves of a task to another CPU"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for I/O"},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that were fixed up"},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {"dummy", "", SOFTWARE(DUMMY), "counts nothing"},
    {"bpf-output", "", SOFTWARE(BPF_OUTPUT), "carries the output of BPF programs"},
    {"cgroup-switches", "", SOFTWARE(CGROUP_SWITCHES), "switches to a task of another cgroup"},
};

enum { LOADS = 1, STORES = 2, PREFETCHES = 4, OPERATION_SHIFT = 8, RESULT_SHIFT = 16 };

/* One part of a cache event's name. Each table is in the order of the kernel's numbers. */
struct part {
    char spellings[64]; /* the usual ones first */
    uint8_t operations; /* that a cache has */
};

static const struct part caches[] = {
    {"L1-dcache l1-d l1d L1-data", LOADS | STORES | PREFETCHES},
    {"L1-icache l1-i l1i L1-instruction", LOADS | PREFETCHES},
    {"LLC L2", LOADS | STORES | PREFETCHES},
    {"dTLB d-tlb Data-TLB", LOADS | STORES | PREFETCHES},
    {"iTLB i-tlb Instruction-TLB", LOADS},
    {"branch bpu btb bpc", LOADS},
    {"node", LOADS | STORES | PREFETCHES},
};

static const struct part operations[] = {
    {"load loads read", 0},
    {"store stores write", 0},
    {"prefetch prefetches speculative-read speculative-load", 0},
};

static const struct part results[] = {{"refs Reference ops access", 0}, {"misses miss", 0}};

static bool starts_alike(const char *text, const char *word, size_t length)
{
    while (length && pc_lower(*text) == pc_lower(*word))
        text++, word++, length--;
    return !length;
}

/* The index of the part that *text starts with, or -1. It moves *text past the part. */
static int take_part(const char **text, const struct part *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *word = parts[i].spellings; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");
            if (starts_alike(*text, word, length) &&
                (!(*text)[length] || ((*text)[length] == '-' && (*text)[length + 1]))) {
                *text += length + ((*text)[length] == '-');
                return (int)i;
            }
            word += length;
        }
    }
    return -1;
}

static struct pc_generic cache_event(size_t cache, size_t operation, size_t result)
{
    return (struct pc_generic){PERF_TYPE_HW_CACHE,
                               cache | operation << OPERATION_SHIFT | result << RESULT_SHIFT};
}

static int find_cache_event(const char *name, struct pc_generic *generic)
{
    int cache = take_part(&name, caches, PC_COUNT(caches));
    if (cache < 0)
        return 0;
    int operation = take_part(&name, operations, PC_COUNT(operations));
    int result = take_part(&name, results, PC_COUNT(results));
    if (operation < 0)
        operation = take_part(&name, operations, PC_COUNT(operations));
    if (*name)
        return 0;
    operation = operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation;
    *generic = cache_event((size_t)cache, (size_t)operation, result > 0);
    return caches[cache].operations >> operation & 1 ? 1 : -EINVAL;
}

int pc_generic_find(const char *name, struct pc_generic *generic)
{
    bool differs_in_case = false;
    for (size_t i = 0; *name && i < PC_COUNT(named_events); i++) {
        const struct named_event *event = &named_events[i];
        if (strcmp(name, event->name) == 0 || strcmp(name, event->other_name) == 0) {
            *generic = (struct pc_generic){event->type, event->config};
            return 1;
        }
        differs_in_case |= pc_same_word(name, event->name);
    }
    /* Cache names ignore case, but "Branch-misses" must not become the predictor's load misses. */
    return differs_in_case ? 0 : find_cache_event(name, generic);
}

static void name_cache_event(char *name, size_t size, size_t cache, size_t operation, bool misses)
{
    const char *unit = caches[cache].spellings, *verb = operations[operation].spellings;
    if (!misses)
        verb = strchr(verb, ' ') + 1;
    snprintf(name, size, "%.*s-%.*s%s", (int)strcspn(unit, " "), unit, (int)strcspn(verb, " "),
             verb, misses ? "-misses" : "");
}

int pc_generic_each(int (*visit)(void *context, const char *name, struct pc_generic generic,
                                 const char *description),
                    void *context)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < PC_COUNT(named_events); i++) {
        const struct named_event *event = &named_events[i];
        result = visit(context, event->name, (struct pc_generic){event->type, event->config},
                       event->description);
    }
    for (size_t cache = 0; cache < PC_COUNT(caches); cache++) {
        for (size_t i = 0; result == 0 && i < 2 * PC_COUNT(operations); i++) {
            char name[PC_GENERIC_NAME_SIZE];
            name_cache_event(name, sizeof(name), cache, i / 2, i % 2);
            if (caches[cache].operations >> (i / 2) & 1)
                result = visit(context, name, cache_event(cache, i / 2, i % 2), NULL);
        }
    }
    return result;
}

static int suggest_name(void *suggestion, const char *name, struct pc_generic generic,
                        const char *description)
{
    (void)generic, (void)description;
    pc_suggest(suggestion, name);
    return 0;
}

void pc_generic_suggest(struct pc_suggestion *suggestion)
{
    pc_generic_each(suggest_name, suggestion);
    for (size_t i = 0; i < PC_COUNT(named_events); i++)
        if (strlen(named_events[i].other_name) > strlen("cs")) /* "cs" is near any short word */
            pc_suggest(suggestion, named_events[i].other_name);
}

struct naming {
    struct pc_generic generic;
    char *name;
};

static int take_if_same(void *context, const char *name, struct pc_generic generic,
                        const char *description)
{
    struct naming *naming = context;
    (void)description;
    return generic.type == naming->generic.type && generic.config == naming->generic.config &&
           snprintf(naming->name, PC_GENERIC_NAME_SIZE, "%s", name) > 0;
}

bool pc_generic_name(struct pc_generic generic, char name[PC_GENERIC_NAME_SIZE])
{
    return pc_generic_each(take_if_same, &(struct naming){generic, name});
}
