#include "plugins/ftrace/selection.h"

#include "lib/base/map.h"
#include "plugins/shared/filter.h"
#include "plugins/shared/tracefs.h"

#include <stdlib.h>

#define SEPARATORS " \t\r\n,"

enum { LONGEST_COMPARISON = 250, MOST_PATTERNS = 1024 };

/* A set of functions is an array of one bool for each. */
struct pattern {
    const char *text;
    const bool *matches;
};

struct selection {
    const struct pcollect_host *host;
    const struct pc_functions *functions;
    size_t count; /* of functions */
    struct pc_arena arena;
    PC_VECTOR(struct pattern) patterns; /* that the user wrote and the kernel understands */
    size_t words;
};

static bool *new_set(struct selection *selection)
{
    return PC_NEW(&selection->arena, bool, selection->count + 1);
}

static void fill(const struct selection *selection, bool *set, const bool *where, bool value)
{
    for (size_t i = 0; i < selection->count; i++)
        if (!where || where[i])
            set[i] = value;
}

static size_t count_within(const struct selection *selection, const bool *set, const bool *where)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++)
        count += set[i] && (!where || where[i]);
    return count;
}

static int fail_unknown(const struct selection *selection, const char *word)
{
    const struct pcollect_host *host = selection->host;
    if (pc_is_glob(word))
        return host->fail(host, -ENOENT, "no function that ftrace can trace matches '%s'", word);
    if (*word >= '0' && *word <= '9')
        return host->fail(host, -EINVAL, "ftrace takes functions by name, not as '%s'", word);
    struct pc_suggestion suggestion = {.typed = word};
    pc_functions_suggest(selection->functions, &suggestion);
    return host->fail_suggesting(host, -ENOENT, suggestion.best,
                                 "ftrace can trace no function '%s' (it may be inlined)", word);
}

static int add_pattern(struct selection *selection, const char *text, const bool *matches)
{
    const char *copy = pc_arena_strdup(&selection->arena, text);
    return copy ? PC_PUSH(&selection->patterns, (struct pattern){copy, matches}) : -ENOMEM;
}

/* Sets `value` in `set` for the functions that GLOB or GLOB:mod:MODULE names. */
static int apply_word(struct selection *selection, char *word, bool *set, bool value)
{
    const struct pcollect_host *host = selection->host;
    if (++selection->words > MOST_PATTERNS)
        return host->fail(host, -EINVAL, "there are more than %d names and globs", MOST_PATTERNS);
    const char *name = strsep(&word, ":"), *module = word ? pc_after(word, "mod:") : "*";
    if (!module)
        return host->fail(host, -EINVAL, "only ':mod:MODULE' can follow '%s'", name);
    char pattern[PC_LONGEST_FUNCTION];
    if (!pc_functions_find(selection->functions, *name ? name : "*", pattern))
        return fail_unknown(selection, name);
    bool *matches = new_set(selection);
    if (!matches)
        return -ENOMEM;
    for (size_t i = 0; i < selection->count; i++) {
        const struct pc_function *function = &selection->functions->all.items[i];
        matches[i] =
            pc_function_matches(pattern, function->name) &&
            (!word || (*function->module && pc_function_matches(module, function->module)));
    }
    if (!count_within(selection, matches, NULL))
        return host->fail(host, -ENOENT, "no loaded module '%s' has a function '%s'", module,
                          pattern);
    fill(selection, set, matches, value);
    /* The kernel knows no modules here, and reads brackets by rules of its own. */
    bool passable = !word && !strpbrk(pattern, "[\\") && strlen(pattern) < LONGEST_COMPARISON;
    return passable ? add_pattern(selection, pattern, matches) : 0;
}

/* Reads a list as set_ftrace_filter would: "!" takes out of what came before, or out of all. */
static int evaluate_list(struct selection *selection, const char *list, bool **set)
{
    char *copy = pc_arena_strdup(&selection->arena, list), *rest;
    if (!copy || !(*set = new_set(selection)))
        return -ENOMEM;
    char *word = strtok_r(copy, SEPARATORS, &rest);
    if (!word)
        return selection->host->fail(selection->host, -EINVAL, "a list of functions is empty");
    if (*word == '!')
        fill(selection, *set, NULL, true);
    int result = 0;
    for (; word && result == 0; word = strtok_r(NULL, SEPARATORS, &rest))
        result = apply_word(selection, word + (*word == '!'), *set, *word != '!');
    return result;
}

static void invert(const struct selection *selection, bool *set)
{
    for (size_t i = 0; i < selection->count; i++)
        set[i] = !set[i];
}

static void combine(const struct selection *selection, bool *set, const bool *other, bool both)
{
    for (size_t i = 0; i < selection->count; i++)
        set[i] = both ? set[i] && other[i] : set[i] || other[i];
}

static int evaluate_comparison(struct selection *selection, const struct pc_comparison *comparison,
                               bool **set)
{
    const struct pcollect_host *host = selection->host;
    const char *relation = comparison->relation;
    if (strcmp(comparison->field, "ip") != 0)
        return host->fail(host, -EINVAL,
                          "the kernel can filter this event only on 'ip', not on '%s'",
                          comparison->field);
    if (!pc_is_among(relation, strlen(relation), "== != ~", ' '))
        return host->fail(host, -EINVAL, "in the filter, compare 'ip' with == or !=");
    int result = evaluate_list(selection, comparison->value, set);
    if (result == 0 && *relation == '!')
        invert(selection, *set);
    return result;
}

static int evaluate_filter(struct selection *selection, const char *text, bool *chosen)
{
    struct pc_filter filter;
    int result = pc_filter_parse(selection->host, &selection->arena, text, &filter);
    if (result < 0)
        return result;
    bool **stack = PC_NEW(&selection->arena, bool *, filter.count);
    if (!stack)
        return -ENOMEM;
    for (size_t i = 0, depth = 0; result == 0 && i < filter.count; i++) {
        const struct pc_filter_step *step = &filter.steps[i];
        if (step->kind == PC_FILTER_COMPARE) {
            result = evaluate_comparison(selection, &step->comparison, &stack[depth++]);
        } else if (step->kind == PC_FILTER_NOT) {
            invert(selection, stack[depth - 1]);
        } else {
            depth--;
            combine(selection, stack[depth - 1], stack[depth], step->kind == PC_FILTER_AND);
        }
    }
    if (result == 0)
        combine(selection, chosen, stack[0], true);
    return result;
}

/* One of the kernel's two lists, as comparisons that each stay within its limit. */
struct list_writer {
    struct pc_buffer *text;
    const char *relation;
    size_t used; /* of the current comparison */
};

static void write_name(struct list_writer *writer, const char *name)
{
    if (!writer->used || writer->used + strlen(name) >= LONGEST_COMPARISON) {
        pc_buffer_printf(writer->text, "%sip %s", writer->text->length ? " || " : "",
                         writer->relation);
        writer->used = 0;
    }
    pc_buffer_printf(writer->text, " %s", name);
    writer->used += strlen(name) + 1;
}

/* Writes a list that covers `wanted` and stays within `allowed`, with the user's patterns where
 * they fit, and adds all that it covers to `covered`. */
static int write_list(struct selection *selection, struct list_writer writer, const bool *wanted,
                      const bool *allowed, bool *covered)
{
    for (size_t i = 0; i < selection->patterns.count; i++) {
        const struct pattern *pattern = &selection->patterns.items[i];
        bool within = true, useful = false;
        for (size_t j = 0; within && j < selection->count; j++) {
            within = !pattern->matches[j] || allowed[j];
            useful |= pattern->matches[j] && wanted[j] && !covered[j];
        }
        if (within && useful) {
            write_name(&writer, pattern->text);
            fill(selection, covered, pattern->matches, true);
        }
    }
    struct pc_map written = {0}; /* static functions can share a name */
    int result = 0;
    for (size_t i = 0; result == 0 && i < selection->count; i++) {
        const char *name = selection->functions->all.items[i].name;
        if (!wanted[i] || covered[i] || writer.text->length > PC_LONGEST_FILTER)
            continue;
        if (!pc_map_get_text(&written, name))
            write_name(&writer, name);
        covered[i] = true;
        result = pc_map_put_text(&written, name, selection);
    }
    pc_map_free(&written);
    return result;
}

/* Lists the chosen functions by patterns that stay within `allowed`, and what that takes in too
 * many as exceptions. */
static int write_lists(struct selection *selection, const bool *chosen, const bool *allowed,
                       struct pc_buffer *text)
{
    bool *traced = new_set(selection), *others = new_set(selection), *skipped = new_set(selection);
    if (!traced || !others || !skipped)
        return -ENOMEM;
    int result =
        write_list(selection, (struct list_writer){text, "==", 0}, chosen, allowed, traced);
    fill(selection, others, NULL, true);
    fill(selection, others, chosen, false);
    combine(selection, traced, others, true);
    return result
               ?: write_list(selection, (struct list_writer){text, "!=", 0}, traced, others,
                             skipped);
}

/* The kernel goes by name alone, so it cannot tell namesakes in two modules apart. */
static int refuse_namesakes(struct selection *selection, const bool *chosen)
{
    const struct pc_function *functions = selection->functions->all.items;
    struct pc_map names = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < selection->count; i++)
        result = chosen[i] ? pc_map_put_text(&names, functions[i].name, selection) : 0;
    for (size_t i = 0; result == 0 && i < selection->count; i++)
        if (!chosen[i] && pc_map_get_text(&names, functions[i].name))
            result = selection->host->fail(
                selection->host, -ENOENT,
                "functions in several modules are named '%s', and the kernel's filter would take "
                "them all: add '!%s'",
                functions[i].name, functions[i].name);
    pc_map_free(&names);
    return result;
}

static int write_filter(struct selection *selection, const bool *chosen, const bool *everything,
                        struct pc_buffer *text)
{
    const struct pcollect_host *host = selection->host;
    size_t count = count_within(selection, chosen, NULL);
    if (!count)
        return host->fail(host, -EINVAL, "no function passes all of the conditions");
    /* Each name costs the kernel a search through all its functions, so the shorter way wins. */
    struct pc_buffer with_exceptions = {0};
    int result = refuse_namesakes(selection, chosen) ?: add_pattern(selection, "*", everything) ?: write_lists(selection, chosen, everything, &with_exceptions) ?: write_lists(selection, chosen, chosen, text);
    if (!pc_buffer_string(&with_exceptions))
        result = -ENOMEM;
    if (result == 0 && with_exceptions.length < text->length) {
        text->length = 0;
        pc_buffer_text(text, with_exceptions.data);
    }
    pc_buffer_free(&with_exceptions);
    if (result == 0 && text->length > PC_LONGEST_FILTER)
        return host->fail(host, -EINVAL,
                          "the %zu functions that pass do not fit the kernel's filter of %d "
                          "characters: choose fewer, or say it with plain globs",
                          count, PC_LONGEST_FILTER);
    return result == 0 && !pc_buffer_string(text) ? -ENOMEM : result;
}

static int select_functions(struct selection *selection, const struct pcollect_spec *spec,
                            struct pc_buffer *text)
{
    bool *everything = new_set(selection), *chosen = new_set(selection);
    if (!everything || !chosen)
        return -ENOMEM;
    fill(selection, everything, NULL, true);
    fill(selection, chosen, NULL, true);
    int result = spec->functions ? evaluate_list(selection, spec->functions, &chosen) : 0;
    if (result == 0 && spec->filter)
        result = evaluate_filter(selection, spec->filter, chosen);
    return result ?: write_filter(selection, chosen, everything, text);
}

int pc_ftrace_select(const struct pcollect_host *host, const struct pc_functions *functions,
                     const struct pcollect_spec *spec, struct pc_buffer *text)
{
    struct selection selection = {
        .host = host, .functions = functions, .count = functions->all.count};
    int result = select_functions(&selection, spec, text);
    free(selection.patterns.items);
    pc_arena_free(&selection.arena);
    return result;
}
