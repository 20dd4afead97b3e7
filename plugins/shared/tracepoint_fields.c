#include "plugins/shared/tracepoint_fields.h"

#include "lib/base/namespaces.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"
#include "plugins/shared/tracefs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_TEXT = 250, COMM_SIZE = 16 };

#define COMM(field_name)                                                                           \
    {                                                                                              \
        .name = (field_name), .type = "char", .kind = PC_FIELD_TEXT, .size = COMM_SIZE             \
    }
#define CPU(field_name)                                                                            \
    {                                                                                              \
        .name = (field_name), .type = "int", .size = sizeof(int), .is_signed = true                \
    }

/* Every filter can use these, though no format file lists them. */
static const struct pc_trace_field implicit_fields[] = {
    COMM("comm"), COMM("COMM"), COMM("common_comm"), CPU("cpu"), CPU("CPU"), CPU("common_cpu"),
};

struct check {
    const struct pcollect_host *host;
    const char *tracepoint;
    const struct pc_comparison *comparison;
    const struct pc_trace_field *field;
    struct pc_buffer *text;
};

#define REFUSE(check, format, ...)                                                                 \
    (check)->host->fail((check)->host, -EINVAL, "in the filter, '%s' " format,                     \
                        (check)->comparison->field, ##__VA_ARGS__)

static int fail_unknown_field(const struct check *check, const struct pc_trace_format *format)
{
    struct pc_suggestion suggestion = {.typed = check->comparison->field};
    struct pc_name_list fields = {0};
    for (size_t i = 0; i < format->field_count; i++) {
        pc_suggest(&suggestion, format->fields[i].name);
        if (!format->fields[i].common)
            pc_name_list_add(&fields, format->fields[i].name);
    }
    for (size_t i = 0; i < PC_COUNT(implicit_fields); i++)
        pc_suggest(&suggestion, implicit_fields[i].name);
    static const char *const universal[] = {"common_pid", "comm", "cpu"};
    for (size_t i = 0; i < PC_COUNT(universal); i++)
        if (i == 0 || !pc_trace_format_find(format, universal[i]))
            pc_name_list_add(&fields, universal[i]);
    return check->host->fail(
        check->host, -EINVAL, "%s has no field '%s' to filter on (it has %s)%s", check->tracepoint,
        check->comparison->field, fields.text, pc_suggestion_hint(&suggestion));
}

static bool is_relation(const struct check *check, const char *relations)
{
    const char *relation = check->comparison->relation;
    return pc_is_among(relation, strlen(relation), relations, ' ');
}

static bool is_text_pointer(const struct pc_trace_field *field)
{
    return strcmp(field->type, "char *") == 0 || strcmp(field->type, "const char *") == 0;
}

/* The kernel reads a pattern that starts with a digit as plain text, and most kernels look for a
 * "*suffix" at the end of a field's padding. Brackets send either to the real glob matcher. */
static void append_pattern(struct pc_buffer *text, const char *pattern)
{
    size_t start = strspn(pattern, "!") > 0;
    bool suffix = pattern[start] == '*' && !strpbrk(pattern + start + 1, "*?[\\");
    size_t at = start + suffix;
    while (suffix && pattern[at] && strchr("!^]-", pattern[at]))
        at++;
    if (suffix ? pattern[at] != '\0' : pattern[at] >= '0' && pattern[at] <= '9')
        pc_buffer_printf(text, "%.*s[%c]%s", (int)at, pattern, pattern[at], pattern + at + 1);
    else
        pc_buffer_text(text, pattern);
}

static int append_text_comparison(const struct check *check)
{
    const struct pc_comparison *comparison = check->comparison;
    const struct pc_trace_field *field = check->field;
    const char *value = comparison->value;
    bool pattern = is_relation(check, "~");
    if (!is_relation(check, "== != ~"))
        return REFUSE(check, "is text: compare it with ==, != or ~");
    if (!comparison->quote && strpbrk(value, " \t\"'"))
        return REFUSE(check, "is text: put its value in quotes, and join tests with && or ||");
    if (strlen(value) > LONGEST_TEXT)
        return REFUSE(check, "is compared with more than %d characters", LONGEST_TEXT);
    size_t letters = strcspn(value, pattern ? "*?[\\!" : "");
    size_t room = field->size - (field->size == COMM_SIZE); /* a task's name keeps its NUL */
    if (field->kind == PC_FIELD_TEXT && field->place == PC_FIELD_FIXED && letters > room)
        return REFUSE(check, "holds at most %zu characters, so it is never '%s'; try '%.*s'", room,
                      value, (int)room, value);

    /* A system call's strings are in user memory, where the kernel looks only if told to. */
    bool user = is_text_pointer(field) && pc_after(check->tracepoint, "syscalls:");
    char quote = (char)(comparison->quote ?: '"');
    pc_buffer_printf(check->text, "%s%s %s %c", comparison->field,
                     user ? ".ustring" : comparison->suffix, comparison->relation, quote);
    if (pattern)
        append_pattern(check->text, value);
    else
        pc_buffer_text(check->text, value);
    pc_buffer_char(check->text, quote);
    return 0;
}

static int check_range(const struct check *check, bool negative, uint64_t magnitude)
{
    const struct pc_trace_field *field = check->field;
    uint64_t all_bits = UINT64_MAX >> (64 - 8 * field->size);
    uint64_t most = field->is_signed ? all_bits / 2 : all_bits;
    if (!field->is_signed && (negative || (!magnitude && is_relation(check, "<"))))
        return REFUSE(check,
                      "is unsigned to the kernel, so it is never negative: test its bits, "
                      "as in '%s & 0x80000000'",
                      field->name);
    /* A bit pattern such as 0xffffffff is fine for a signed field, except in an ordering. */
    if (!negative && field->size < sizeof(uint64_t) && is_relation(check, "== != &"))
        most = all_bits;
    if (magnitude > most + negative)
        return REFUSE(check, "has %" PRIu32 " bits, which cannot hold %s", 8 * field->size,
                      check->comparison->value);
    return 0;
}

static int check_number(const struct check *check)
{
    const struct pc_trace_field *field = check->field;
    const char *value = check->comparison->value, *digits = value + (*value == '-');
    if (field->place != PC_FIELD_FIXED || !field->size || field->size > sizeof(uint64_t) ||
        field->size & (field->size - 1))
        return REFUSE(check, "is an array, which the kernel cannot compare");
    if (is_relation(check, "~") || check->comparison->quote)
        return REFUSE(check,
                      "is a number: compare it with ==, !=, <, <=, >, >= or &, and no quotes");
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, 0);
    if (*digits < '0' || *digits > '9' || *end || errno)
        return REFUSE(check, "needs a number, not '%s'%s", value,
                      strchr(value, ' ') ? "; join tests with && or ||" : "");
    return check_range(check, digits != value, magnitude);
}

/* The kernel keeps a system call's arguments as unsigned longs, so an int of -100 arrives with or
 * without its sign extended, as the caller left the register. */
static bool append_negative_argument(const struct check *check)
{
    const struct pc_comparison *comparison = check->comparison;
    char *end;
    long long value = strtoll(comparison->value, &end, 0);
    if (value >= 0 || value < INT32_MIN || *end || comparison->quote || check->field->is_signed ||
        check->field->size != sizeof(uint64_t) || !is_relation(check, "== !=") ||
        !pc_after(check->tracepoint, "syscalls:"))
        return false;
    pc_buffer_printf(check->text, "(%s %s %#" PRIx32 " %s %s %s %#" PRIx64 ")", comparison->field,
                     comparison->relation, (uint32_t)value, is_relation(check, "==") ? "||" : "&&",
                     comparison->field, comparison->relation, (uint64_t)value);
    return true;
}

/* A system call's arguments are as its caller wrote them. Every other pid is the kernel's own. */
static bool holds_kernels_pid(const struct check *check)
{
    const struct pc_trace_field *field = check->field;
    const char *last_word = strrchr(field->name, '_') ? strrchr(field->name, '_') + 1 : field->name;
    if (!field->common && pc_after(check->tracepoint, "syscalls:"))
        return false;
    return strcmp(field->type, "pid_t") == 0 ||
           pc_is_among(last_word, strlen(last_word), "pid tgid ppid", ' ');
}

/* Only the idle task, 0, has the same number in every namespace. */
static int check_namespace(const struct check *check)
{
    if (!holds_kernels_pid(check) || strcmp(check->comparison->value, "0") == 0 ||
        !check->host->live || pc_in_first_pid_namespace())
        return 0;
    return check->host->fail(check->host, -ENODEV,
                             "in the filter, '%s' holds the host's pids, which are not those of "
                             "this pid namespace; choose tasks with -p, -t or comm, or run "
                             "pcollect in the host's pid namespace",
                             check->field->name);
}

static int append_comparison(struct check *check, const struct pc_trace_format *format)
{
    const struct pc_comparison *comparison = check->comparison;
    const struct pc_trace_format implicit = {.fields = implicit_fields,
                                             .field_count = PC_COUNT(implicit_fields)};
    const struct pc_trace_field *own = pc_trace_format_find(format, comparison->field);
    check->field = own ?: pc_trace_format_find(&implicit, comparison->field);
    if (!check->field)
        return fail_unknown_field(check, format);
    if (check->field->kind == PC_FIELD_TEXT || is_text_pointer(check->field))
        return append_text_comparison(check);
    if (append_negative_argument(check))
        return 0;
    /* Only the kernel can judge a function's name or a set of CPUs. */
    bool number =
        strcmp(comparison->suffix, ".function") != 0 && !pc_after(comparison->value, "CPUS{");
    if (number && !own && is_relation(check, "&"))
        return REFUSE(check, "never passes the kernel's & test: compare it with ==, < or >");
    /* The space ends a function's name, which would otherwise take in a parenthesis. */
    pc_buffer_printf(check->text, "%s%s %s %s%s", comparison->field, comparison->suffix,
                     comparison->relation, comparison->value, number ? "" : " ");
    return number ? check_number(check) ?: check_namespace(check) : 0;
}

/* A filter cannot take a page fault, so any comparison with a string that is not in memory is
 * false. But where a record has a copy of the string, the kernel has just brought its page in. */
static bool may_be_unreadable(const char *tracepoint, const struct pc_trace_format *format,
                              const struct pc_comparison *comparison)
{
    char copy[128];
    const struct pc_trace_field *field = pc_trace_format_find(format, comparison->field);
    snprintf(copy, sizeof(copy), "__%s_val", comparison->field);
    return field && is_text_pointer(field) && !pc_trace_format_find(format, copy) &&
           (pc_after(tracepoint, "syscalls:") || strcmp(comparison->suffix, ".ustring") == 0);
}

static void append_is_unreadable(struct pc_buffer *text, const struct pc_comparison *comparison)
{
    pc_buffer_printf(text, "!(%s.ustring ~ \"*\")", comparison->field);
}

/* With `hopeful`, an unreadable string is taken to be what lets a hit pass; else what stops it. */
static int append_filter(const struct pcollect_host *host, const char *tracepoint,
                         const struct pc_trace_format *format, const struct pc_filter *filter,
                         bool hopeful, struct pc_buffer *text)
{
    size_t copied = 0;
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->steps[i].kind != PC_FILTER_COMPARE)
            continue;
        struct check check = {host, tracepoint, &filter->steps[i].comparison, NULL, text};
        pc_buffer_append(text, filter->text + copied, check.comparison->start - copied);
        copied = check.comparison->end;
        bool true_if_unreadable = may_be_unreadable(tracepoint, format, check.comparison) &&
                                  pc_filter_is_negated(filter, i) != hopeful;
        pc_buffer_text(text, true_if_unreadable ? "(" : "");
        int result = append_comparison(&check, format);
        if (result < 0)
            return result;
        if (true_if_unreadable) {
            pc_buffer_text(text, " || ");
            append_is_unreadable(text, check.comparison);
            pc_buffer_char(text, ')');
        }
    }
    pc_buffer_text(text, filter->text + copied);
    return 0;
}

void pc_tracepoint_doubt_filter(const struct pcollect_host *host, const char *tracepoint,
                                const struct pc_trace_format *format,
                                const struct pc_filter *filter, struct pc_buffer *text)
{
    size_t start = text->length;
    for (size_t i = 0; i < format->field_count; i++) {
        for (const struct pc_filter_step *step = filter->steps;
             step < filter->steps + filter->count; step++) {
            if (step->kind != PC_FILTER_COMPARE ||
                strcmp(step->comparison.field, format->fields[i].name) != 0 ||
                !may_be_unreadable(tracepoint, format, &step->comparison))
                continue;
            pc_buffer_text(text, text->length == start ? "(" : " || ");
            append_is_unreadable(text, &step->comparison);
            break;
        }
    }
    if (text->length == start)
        return;
    pc_buffer_char(text, ')');
    size_t any_unreadable = text->length;
    pc_buffer_text(text, " && (");
    append_filter(host, tracepoint, format, filter, true, text);
    pc_buffer_text(text, ") && !(");
    append_filter(host, tracepoint, format, filter, false, text);
    pc_buffer_char(text, ')');
    if (text->length - start > PC_LONGEST_FILTER)
        text->length = any_unreadable;
}

int pc_tracepoint_filter(const struct pcollect_host *host, const char *tracepoint,
                         const struct pc_trace_format *format, const struct pc_filter *filter,
                         struct pc_buffer *text)
{
    int result = append_filter(host, tracepoint, format, filter, false, text);
    if (result < 0)
        return result;
    if (text->length > PC_LONGEST_FILTER)
        return host->fail(host, -EINVAL,
                          "as it is worded for the kernel the filter has %zu characters, and the "
                          "kernel takes %d",
                          text->length, PC_LONGEST_FILTER);
    return 0;
}
