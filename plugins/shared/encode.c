#include "plugins/shared/encode.h"

#include "lib/base/number.h"
#include "plugins/shared/generic.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>

#define WORD_BITS 64

/* The words that terms can set. The last two are newer than some distributions' headers. */
static const struct {
    char name[8];
    uint8_t offset;
} config_words[] = {
    {"config", offsetof(struct perf_event_attr, config)},
    {"config1", offsetof(struct perf_event_attr, config1)},
    {"config2", offsetof(struct perf_event_attr, config2)},
    {"config3", 128},
    {"config4", 136},
};

enum { CONFIG_WORDS = PC_COUNT(config_words) };

struct field {
    size_t word;
    uint64_t mask;
};

/* Terms come in layers, and each replaces the bits that it sets in those before it. Within one,
 * fields may overlap, as POWER's `event` does all its others. */
enum layer { NAMED_EVENT, WHOLE_WORDS, FIELDS, LAYERS };

struct encoding {
    struct pc_pmus *pmus;
    const char *pmu;
    struct pc_terms terms;
    const char *event; /* the named event that the terms refine, or NULL */
    bool defined;      /* the event is not one of sysfs */
    uint64_t masks[LAYERS][CONFIG_WORDS], bits[LAYERS][CONFIG_WORDS];
};

#define FAIL(encoding, ...) (encoding)->pmus->host->fail((encoding)->pmus->host, __VA_ARGS__)

struct pc_terms pc_split_terms(struct pc_pmus *pmus, const char *text)
{
    size_t length = strlen(text), count = 0;
    char *copy = pc_pmus_alloc(pmus, length + 1, 1), *rest;
    size_t most = 1;
    for (const char *at = text; (at = strpbrk(at, ", \t\n")); at++)
        most++;
    struct pcollect_term *items = pc_pmus_alloc(pmus, most, sizeof(*items));
    if (!copy || !items)
        return (struct pc_terms){0};
    memcpy(copy, text, length + 1);
    for (char *term; (term = strtok_r(count ? NULL : copy, ", \t\n", &rest)); count++) {
        items[count].name = strsep(&term, "=");
        items[count].value = term;
    }
    return (struct pc_terms){items, count};
}

struct pc_terms pc_prepend_term(struct pc_pmus *pmus, const char *first, struct pc_terms rest)
{
    struct pcollect_term *items = pc_pmus_alloc(pmus, rest.count + 1, sizeof(*items));
    if (!items)
        return (struct pc_terms){0};
    items[0].name = first;
    for (size_t i = 0; i < rest.count; i++)
        items[i + 1] = rest.items[i];
    return (struct pc_terms){items, rest.count + 1};
}

static bool find_word(const char *name, size_t length, struct field *field)
{
    for (size_t word = 0; word < CONFIG_WORDS; word++) {
        if (pc_is_among(name, length, config_words[word].name, ' ')) {
            *field = (struct field){word, UINT64_MAX};
            return true;
        }
    }
    return false;
}

/* Reads a format such as "config:0-7,32-35". */
static bool parse_format(const char *text, struct field *field)
{
    const char *at = strchrnul(text, ':');
    if (!*at || !find_word(text, (size_t)(at - text), field))
        return false;
    field->mask = 0;
    do {
        char *end;
        unsigned long low = strtoul(at + 1, &end, 10), high = low;
        if (end > at + 1 && *end == '-')
            high = strtoul(end + 1, &end, 10);
        if (end == at + 1 || low > high || high >= WORD_BITS)
            return false;
        field->mask |= UINT64_MAX >> (WORD_BITS - 1 - (high - low)) << low;
        at = end;
    } while (*at == ',');
    return !*at;
}

/* 1 if the PMU has such a field, or 0. */
static int find_field(struct encoding *encoding, const char *name, struct field *field)
{
    const char *format = pc_pmu_file(encoding->pmus, encoding->pmu, "format/%s", name);
    if (!format)
        return find_word(name, strlen(name), field);
    if (!parse_format(format, field))
        return FAIL(encoding, -ENODEV, "PMU '%s' gives '%s' a format that is not understood: %s",
                    encoding->pmu, name, format);
    return 1;
}

static int set_field(struct encoding *encoding, enum layer layer, struct field field,
                     const struct pcollect_term *term)
{
    int width = __builtin_popcountll(field.mask);
    uint64_t value = 1;
    if (!term->value && width > 1 && layer != NAMED_EVENT)
        return FAIL(encoding, -EINVAL, "'%s' needs a value, as in %s=1", term->name, term->name);
    if (term->value && pc_parse_u64(term->value, &value) < 0)
        return FAIL(encoding, layer == NAMED_EVENT ? -ENODEV : -EINVAL,
                    "'%s' needs a decimal or 0x number of at most 64 bits, not '%s'", term->name,
                    term->value);
    if (width < WORD_BITS && value >> width)
        return FAIL(encoding, -ERANGE, "%s=%s does not fit: on PMU '%s' the most is %#" PRIx64,
                    term->name, term->value, encoding->pmu, (UINT64_C(1) << width) - 1);
    encoding->masks[layer][field.word] |= field.mask;
    for (uint64_t mask = field.mask; value; mask &= mask - 1, value >>= 1)
        encoding->bits[layer][field.word] |= value & 1 ? mask & -mask : 0;
    return 0;
}

static int fail_unknown_term(struct encoding *encoding, const struct pcollect_term *term)
{
    const struct pcollect_host *host = encoding->pmus->host;
    struct pc_suggestion suggestion = {.typed = term->name};
    struct pc_name_list fields = {0};
    struct pc_names formats = pc_pmu_directory(encoding->pmus, encoding->pmu, "format");
    for (size_t i = 0; i < formats.count; i++) {
        pc_suggest(&suggestion, formats.items[i]);
        pc_name_list_add(&fields, formats.items[i]);
    }
    pc_name_list_add(&fields, "config");
    if (!term->value)
        pc_pmu_suggest_event(encoding->pmus, encoding->pmu, &suggestion);
    if (!term->value && encoding->terms.count == 1)
        return host->fail_suggesting(host, -ENOENT, suggestion.best, "PMU '%s' has no event '%s'",
                                     encoding->pmu, term->name);
    return host->fail_suggesting(host, -ENOENT, suggestion.best,
                                 "PMU '%s' has no term '%s' (it has %s)", encoding->pmu, term->name,
                                 fields.text);
}

static bool has_term(struct pc_terms terms, const char *name)
{
    for (size_t i = 0; i < terms.count; i++)
        if (strcmp(terms.items[i].name, name) == 0)
            return true;
    return false;
}

static int apply_named_event(struct encoding *encoding, const char *event, const char *text)
{
    if (encoding->event)
        return FAIL(encoding, -EINVAL, "'%s' and '%s' are both events: give each a spec of its own",
                    encoding->event, event);
    encoding->event = event;
    struct pc_terms terms = pc_split_terms(encoding->pmus, text ?: "");
    struct pc_name_list missing = {0};
    int result = 0;
    for (size_t i = 0; result >= 0 && i < terms.count; i++) {
        const struct pcollect_term *term = &terms.items[i];
        struct field field = {0};
        if (term->value && strcmp(term->value, "?") == 0) {
            if (!has_term(encoding->terms, term->name))
                pc_name_list_add(&missing, term->name);
        } else if ((result = find_field(encoding, term->name, &field)) > 0) {
            result = set_field(encoding, NAMED_EVENT, field, term);
        } else if (result == 0 &&
                   !pc_is_among(term->name, strlen(term->name), "name period freq", ' ')) {
            result = FAIL(encoding, -ENODEV, "PMU '%s' cannot count '%s': it has no term '%s'",
                          encoding->pmu, event, term->name);
        }
    }
    if (result >= 0 && missing.length)
        return FAIL(encoding, -EINVAL, "'%s' needs a value for %s", event, missing.text);
    return result;
}

static int apply_term(struct encoding *encoding, size_t index)
{
    const struct pcollect_term *term = &encoding->terms.items[index];
    if (has_term((struct pc_terms){encoding->terms.items, index}, term->name))
        return FAIL(encoding, -EINVAL, "'%s' is given twice", term->name);

    struct field field = {0};
    int found = find_field(encoding, term->name, &field);
    if (found < 0)
        return found;
    /* A bare word that names both a flag and an event is the flag only beside other terms. */
    bool is_flag = found && !(field.mask & (field.mask - 1)) && encoding->terms.count > 1;
    if (!term->value && !is_flag) {
        const char *event = pc_pmu_find_event(encoding->pmus, encoding->pmu, term->name);
        if (event)
            return apply_named_event(
                encoding, event, pc_pmu_file(encoding->pmus, encoding->pmu, "events/%s", event));
    }
    if (found)
        return set_field(encoding, field.mask == UINT64_MAX ? WHOLE_WORDS : FIELDS, field, term);

    uint64_t raw;
    if (term->value || term->name[0] != 'r' || pc_parse_hex(term->name + 1, &raw) < 0)
        return fail_unknown_term(encoding, term);
    encoding->masks[WHOLE_WORDS][0] = UINT64_MAX;
    encoding->bits[WHOLE_WORDS][0] |= raw;
    return 0;
}

static bool event_has_flag(struct encoding *encoding, const char *flag)
{
    const char *text =
        pc_pmu_file(encoding->pmus, encoding->pmu, "events/%s.%s", encoding->event, flag);
    return text && strcmp(text, "0") != 0;
}

static int describe_named_event(struct encoding *encoding, struct pcollect_event *event)
{
    const char *name = encoding->event;
    const char *scale = pc_pmu_file(encoding->pmus, encoding->pmu, "events/%s.scale", name);
    int result = scale ? pc_parse_double(scale, &event->scale, NULL) : 0;
    if (result == -ENOMEM)
        return result;
    if (result < 0 || (scale && event->scale <= 0))
        return FAIL(encoding, -ENODEV, "PMU '%s' gives '%s' a scale that is not understood: %s",
                    encoding->pmu, name, scale);
    event->unit = pc_pmu_file(encoding->pmus, encoding->pmu, "events/%s.unit", name);
    if (event_has_flag(encoding, "snapshot"))
        event->flags |= PCOLLECT_EVENT_GAUGE;
    if (event_has_flag(encoding, "per-pkg"))
        event->flags |= PCOLLECT_EVENT_PER_PACKAGE;
    return 0;
}

static void describe_pmu(struct pc_pmus *pmus, struct pcollect_event *event)
{
    const char *pmu = event->pmu;
    if (event->attr->type == PERF_TYPE_SOFTWARE)
        pc_describe_software(event->attr->config, event);
    else if (pc_is_among(pmu, strlen(pmu), "tracepoint kprobe", ' '))
        event->flags |= PCOLLECT_EVENT_SOFTWARE | PCOLLECT_EVENT_KERNEL_ONLY;
    else if (pc_is_among(pmu, strlen(pmu), "msr uprobe breakpoint", ' '))
        event->flags |= PCOLLECT_EVENT_SOFTWARE;
    else if (pc_pmu_is_shared(pmus, pmu))
        event->flags |= PCOLLECT_EVENT_SHARED_UNIT;
    pc_describe_topdown(pmus, event);
    event->cpus = pc_pmu_cpus(pmus, pmu);
    if (event->cpus)
        event->flags |= PCOLLECT_EVENT_PMU_CPUS;
}

static int claim_encoding(struct encoding *encoding, const char *name,
                          struct pcollect_event_sink *sink)
{
    union {
        struct perf_event_attr fields;
        uint64_t words[32];
    } attr = {.words = {0}};
    attr.fields.size = sizeof(attr.fields);
    for (size_t word = 0; word < CONFIG_WORDS; word++) {
        uint64_t *value = &attr.words[config_words[word].offset / sizeof(uint64_t)];
        for (size_t layer = 0; layer < LAYERS; layer++)
            *value = (*value & ~encoding->masks[layer][word]) | encoding->bits[layer][word];
        if (*value && attr.fields.size <= config_words[word].offset)
            attr.fields.size = config_words[word].offset + sizeof(uint64_t);
    }
    struct pcollect_event event = {.name = name, .pmu = encoding->pmu, .attr = &attr.fields};
    int result = pc_pmu_type(encoding->pmus, encoding->pmu, &attr.fields.type);
    if (result == 0 && encoding->event && !encoding->defined)
        result = describe_named_event(encoding, &event);
    if (result < 0)
        return result;
    describe_pmu(encoding->pmus, &event);
    return encoding->pmus->error ?: pc_claim(sink, &event);
}

/* A core PMU also takes a generic name, unless it has an event of its own by that name. */
static bool is_generic(struct pc_pmus *pmus, const char *pmu, struct pc_terms terms,
                       struct pc_generic *generic)
{
    return terms.count == 1 && !terms.items[0].value &&
           pc_generic_find(terms.items[0].name, generic) > 0 &&
           generic->type != PERF_TYPE_SOFTWARE && pc_pmu_is_core(pmus, pmu) &&
           !pc_pmu_find_event(pmus, pmu, terms.items[0].name);
}

static int claim_terms(struct encoding *encoding, const char *name,
                       struct pcollect_event_sink *sink)
{
    const char *cpus = pc_pmu_cpus(encoding->pmus, encoding->pmu);
    if (cpus && !*cpus)
        return FAIL(encoding, -ENOENT, "none of the CPUs of PMU '%s' is online", encoding->pmu);
    struct pc_generic generic;
    if (!encoding->defined && is_generic(encoding->pmus, encoding->pmu, encoding->terms, &generic))
        return pc_claim_on_core(encoding->pmus, encoding->pmu, generic, sink);
    for (size_t i = 0; i < encoding->terms.count; i++) {
        int result = apply_term(encoding, i);
        if (result < 0)
            return result;
    }
    return claim_encoding(encoding, name, sink);
}

int pc_claim_terms(struct pc_pmus *pmus, const char *pmu, struct pc_terms terms, const char *name,
                   struct pcollect_event_sink *sink)
{
    return claim_terms(&(struct encoding){.pmus = pmus, .pmu = pmu, .terms = terms}, name, sink);
}

int pc_claim_defined(struct pc_pmus *pmus, const char *pmu, struct pc_definition definition,
                     struct pc_terms terms, struct pcollect_event_sink *sink)
{
    struct encoding encoding = {.pmus = pmus, .pmu = pmu, .terms = terms, .defined = true};
    int result = apply_named_event(&encoding, definition.name, definition.terms);
    return result < 0 ? result : claim_terms(&encoding, NULL, sink);
}
