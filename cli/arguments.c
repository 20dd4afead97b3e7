#include "cli/arguments.h"

#include "cli/advice.h"
#include "cli/flags.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/suggest.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FLAGS = 64, FIRST_LONG_CODE = 256, HELP_COLUMN = 29 };

/* The flags that one subcommand takes. */
struct syntax {
    const struct pc_flag *flags[MOST_FLAGS];
    size_t count;
};

static const struct pc_flag help_flag = {.name = "help", .letter = 'h', .help = "show this help"};

/* Every start compares each flag with each other, so the first letters spare most of the calls. */
static void add_flag(struct syntax *syntax, const struct pc_flag *flag)
{
    for (size_t i = 0; i < syntax->count; i++)
        if (syntax->flags[i]->name[0] == flag->name[0] &&
            strcmp(syntax->flags[i]->name, flag->name) == 0)
            return;
    if (syntax->count == MOST_FLAGS)
        abort(); /* Only our own tables can do this, and then every test fails. */
    syntax->flags[syntax->count++] = flag;
}

static struct syntax syntax_of(const struct pc_subcommand *subcommand)
{
    struct syntax syntax = {0};
    for (const struct pc_flag *flag = subcommand->flags; flag && flag->name; flag++)
        add_flag(&syntax, flag);
    for (const struct pc_flag *flag = pc_shared_flags; flag->name; flag++)
        if (flag->family & subcommand->families)
            add_flag(&syntax, flag);
    add_flag(&syntax, &help_flag);
    return syntax;
}

/* The flag for a code from getopt_long, or NULL. */
static const struct pc_flag *flag_for(const struct syntax *syntax, int code)
{
    if (code >= FIRST_LONG_CODE)
        return syntax->flags[code - FIRST_LONG_CODE];
    for (size_t i = 0; code && i < syntax->count; i++)
        if (syntax->flags[i]->letter == code)
            return syntax->flags[i];
    return NULL;
}

static void spell(struct pc_given_flag *given, int code)
{
    if (code >= FIRST_LONG_CODE)
        snprintf(given->spelling, sizeof(given->spelling), "--%s", given->flag->name);
    else
        snprintf(given->spelling, sizeof(given->spelling), "-%c", code);
}

static int fail_unknown(const struct syntax *syntax, const char *subcommand, int letter,
                        const char *word, struct pcollect_error *error)
{
    char typed[PC_LONGEST_SUGGESTION], name[PC_LONGEST_SUGGESTION];
    if (letter)
        snprintf(typed, sizeof(typed), "-%c", letter);
    else
        snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);

    const char *advice = pc_advice(subcommand, typed);
    if (advice)
        return pc_fail(error, -EINVAL, "%s does not take %s; %s", subcommand, typed, advice);

    for (const struct pc_flag *flag = pc_shared_flags; flag->name; flag++)
        if (letter ? flag->letter == letter : strcmp(typed + 2, flag->name) == 0)
            return pc_fail(error, -EINVAL, "%s does not take %s; see 'pcollect %s --help'",
                           subcommand, typed, subcommand);

    struct pc_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; !letter && i < syntax->count; i++) {
        snprintf(name, sizeof(name), "--%s", syntax->flags[i]->name);
        pc_suggest(&suggestion, name);
    }
    if (suggestion.best[0])
        return pc_fail(error, -EINVAL, "unknown flag '%s'%s", typed,
                       pc_suggestion_hint(&suggestion));
    return pc_fail(error, -EINVAL, "unknown flag '%s'; see 'pcollect %s --help'", typed,
                   subcommand);
}

/* getopt takes --per for --period, though it is the whole name of another subcommand's flag. */
static bool is_other_flag(const struct pc_flag *taken, const char *word)
{
    size_t length = strcspn(word + 2, "=");
    for (const struct pc_flag *flag = pc_shared_flags; flag->name; flag++)
        if (strlen(flag->name) == length && strncmp(word + 2, flag->name, length) == 0)
            return strcmp(flag->name, taken->name) != 0;
    return false;
}

/* pidof and pgrep print ids as separate words. Each counts as a further use of the flag. */
static int take_more_ids(struct pc_arguments *arguments, struct pc_given_flag given, char **argv)
{
    if (given.flag->family != PC_FLAGS_EVENTS ||
        (given.flag->letter != 'p' && given.flag->letter != 't'))
        return 0;
    for (uint64_t id; argv[optind] && pc_parse_u64(argv[optind], &id) == 0; optind++) {
        given.value = argv[optind];
        if (PC_PUSH(&arguments->given, given) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int parse_flags(struct pc_arguments *arguments, int argc, char **argv,
                       struct pcollect_error *error)
{
    const struct syntax syntax = syntax_of(arguments->subcommand);
    struct option options[MOST_FLAGS + 1] = {{0}};
    char letters[2 * MOST_FLAGS + 3] = "";
    char *end = stpcpy(letters, arguments->subcommand->takes_command ? "+:" : ":");
    for (size_t i = 0; i < syntax.count; i++) {
        const struct pc_flag *flag = syntax.flags[i];
        options[i] = (struct option){flag->name, flag->argument ? required_argument : no_argument,
                                     NULL, FIRST_LONG_CODE + (int)i};
        if (flag->letter)
            *end++ = flag->letter;
        if (flag->letter && flag->argument)
            *end++ = ':';
    }

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        int meant = code == '?' || code == ':' ? optopt : code;
        struct pc_given_flag given = {flag_for(&syntax, meant), optarg ? optarg : "", ""};
        if (!given.flag)
            return fail_unknown(&syntax, arguments->subcommand->name, meant, argv[optind - 1],
                                error);
        const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];
        if (meant >= FIRST_LONG_CODE && is_other_flag(given.flag, word))
            return fail_unknown(&syntax, arguments->subcommand->name, 0, word, error);
        spell(&given, meant);
        if (code == '?')
            return pc_fail(error, -EINVAL, "%s takes no value", given.spelling);
        if (given.flag->argument && (code == ':' || !given.value[0]))
            return pc_fail(error, -EINVAL, "%s needs a value: %s %s", given.spelling,
                           given.spelling, given.flag->argument);
        if (given.flag->letter == 'e' && pc_is_bpftrace_program(given.value))
            return pc_fail(error, -EINVAL,
                           "pcollect runs no bpftrace programs; give -e an event, and say the rest "
                           "with --filter, --per, --by, --sum or --histogram, as in 'pcollect stat "
                           "-a -e raw_syscalls:sys_enter --per comm'");
        if (PC_PUSH(&arguments->given, given) < 0 || take_more_ids(arguments, given, argv) < 0)
            return pc_no_memory(error);
    }
    arguments->operands = argv + optind;
    return 0;
}

/* perf gives -g an optional value, which here would be taken for a file. */
static int refuse_perf_value(const char *subcommand, const char *operand,
                             struct pcollect_error *error)
{
    char word[PC_LONGEST_SUGGESTION];
    snprintf(word, sizeof(word), "%.*s", (int)strcspn(operand, ","), operand);
    const char *advice = pc_advice(subcommand, word);
    return advice && access(operand, F_OK) < 0
               ? pc_fail(error, -EINVAL, "there is no file '%s': %s", operand, advice)
               : 0;
}

int pc_arguments_parse(struct pc_arguments *arguments, const struct pc_subcommand *subcommand,
                       int argc, char **argv, int first, struct pcollect_error *error)
{
    *arguments = (struct pc_arguments){.subcommand = subcommand, .invocation = argv};
    int result = parse_flags(arguments, argc - first + 1, argv + first - 1, error);
    if (result < 0 || subcommand->takes_command)
        return result;
    for (size_t i = 0; result == 0 && arguments->operands[i]; i++)
        result = i == subcommand->most_operands
                     ? pc_fail(error, -EINVAL, "unexpected argument '%s'; usage: pcollect %s",
                               arguments->operands[i], subcommand->usage)
                     : refuse_perf_value(subcommand->name, arguments->operands[i], error);
    return result;
}

void pc_arguments_free(struct pc_arguments *arguments)
{
    free(arguments->given.items);
}

const char *pc_argument(const struct pc_arguments *arguments, const char *name)
{
    for (size_t i = arguments->given.count; i-- > 0;)
        if (strcmp(arguments->given.items[i].flag->name, name) == 0)
            return arguments->given.items[i].value;
    return NULL;
}

void pc_print_help(const struct pc_subcommand *subcommand)
{
    const struct syntax syntax = syntax_of(subcommand);
    printf("Usage: pcollect %s\n\n%s\n\nFlags:\n", subcommand->usage, subcommand->summary);
    for (size_t i = 0; i < syntax.count; i++) {
        const struct pc_flag *flag = syntax.flags[i];
        bool has_letter = flag_for(&syntax, flag->letter) == flag; /* the first flag keeps it */
        int width = has_letter ? printf("  -%c, ", flag->letter) : printf("%6s", "");
        width += printf("--%s %s", flag->name, flag->argument ? flag->argument : "");
        printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flag->help);
    }
}
