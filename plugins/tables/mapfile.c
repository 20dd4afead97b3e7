#include "plugins/tables/mapfile.h"

#include "lib/base/ascii.h"
#include "lib/base/file.h"
#include "lib/base/number.h"

#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_MAPFILE = 1 << 20, LONGEST_EXPRESSION = 256, SYSTEM_TABLE_DEPTH = 2 };
enum column { MODEL, VERSION, FILE_NAME, KIND, CORE_TYPE, NATIVE_MODEL, ROLE, COLUMNS };

#define MIDR_VARIANT UINT64_C(0xf00000)
#define MIDR_VERSION (MIDR_VARIANT | 0xf)

struct chooser {
    struct pc_event_catalog *catalog;
    const char *core; /* the PMU that tables are sought for, or NULL for all */
    char id[PC_LONGEST_CPU_ID];
    bool has_mapfile, listed, has_shared_tables;
};

bool pc_tables_match(struct pc_pmus *pmus, const char *expression, const char *text)
{
    regex_t compiled;
    regmatch_t match;
    /* Counted repeats within groups can take memory without end, and no table has them. */
    if (strlen(expression) > LONGEST_EXPRESSION || strstr(expression, "){") ||
        strstr(expression, "}{"))
        return false;
    errno = 0; /* glibc's regexec says "no match" when memory runs out */
    bool valid = regcomp(&compiled, expression, REG_EXTENDED | REG_ICASE) == 0;
    bool whole = valid && regexec(&compiled, text, 1, &match, 0) == 0 && match.rm_so == 0 &&
                 !text[match.rm_eo];
    if (!whole && errno == ENOMEM)
        pmus->error = -ENOMEM;
    if (valid)
        regfree(&compiled);
    return whole;
}

static bool is_midr(const char *text, uint64_t *midr)
{
    return strlen(text) == strlen("0x00000000410fd0c0") && pc_parse_u64(text, midr) == 0;
}

/* Compiling an expression takes longer than reading a table, and most x86 rows are plainly for
 * other CPUs: they start with another vendor, family or model, or list models without this one. */
static bool is_for_another_cpu(const char *model, const char *id)
{
    size_t literal = pc_word_length(model, "-");
    const char *rest = model + literal, *family = strchr(id, '-');
    const char *number = family ? strchr(family + 1, '-') : NULL;
    char own[PC_LONGEST_CPU_ID];
    if (!number || !strchr("([", *rest) || strcspn(rest, "|") < strcspn(rest, "("))
        return false;
    if (strncasecmp(model, id, literal) != 0)
        return true;
    snprintf(own, sizeof(own), "%.*s", (int)strcspn(number + 1, "-"), number + 1);
    return literal == (size_t)(number + 1 - id) && *rest == '(' &&
           strcmp(rest + 1 + pc_word_length(rest + 1, "|"), ")") == 0 && !strcasestr(rest, own);
}

bool pc_tables_model_matches(struct pc_pmus *pmus, const char *model, const char *id)
{
    uint64_t first, midr;
    if (is_midr(id, &midr)) /* an Arm row holds from its revision on */
        return pc_parse_u64(model, &first) == 0 && !((first ^ midr) & ~MIDR_VERSION) &&
               midr >= first;
    size_t vendor = pc_word_length(model, "");
    if ((vendor && model[vendor] == '-' && strncmp(model, id, vendor) != 0) ||
        is_for_another_cpu(model, id))
        return false;
    if (pc_tables_match(pmus, model, id))
        return true;
    /* Most x86 rows leave out the stepping. */
    char without[PC_LONGEST_CPU_ID];
    snprintf(without, sizeof(without), "%.*s", (int)((strrchr(id, '-') ?: id) - id), id);
    return *without && pc_tables_match(pmus, model, without);
}

static bool is_json(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && name[0] != '.' && strcmp(dot, ".json") == 0;
}

static int select_json(const struct dirent *entry)
{
    return is_json(entry->d_name);
}

static int add_directory(struct chooser *chooser, const char *directory, enum pc_table_kind kind)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, select_json, versionsort), result = 0;
    if (count < 0)
        return pc_fail_to_read(chooser->catalog->pmus.host, -errno, directory);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
        result = result
                     ?: pc_event_catalog_add(chooser->catalog,
                                             (struct pc_event_table){path, chooser->id,
                                                                     chooser->core, .kind = kind});
        free(entries[i]);
    }
    free(entries);
    return result;
}

struct descent {
    struct chooser *chooser;
    const char *directory;
    int depth;
};

/* Tables in a folder named sys describe devices, whatever the CPU. */
static int add_system_tables(void *context, const struct dirent *entry)
{
    const struct descent *above = context;
    char path[PATH_MAX];
    if (strchr(entry->d_name, '.') ||
        snprintf(path, sizeof(path), "%s/%s", above->directory, entry->d_name) >= PATH_MAX)
        return 0;
    if (strcmp(entry->d_name, "sys") == 0)
        return add_directory(above->chooser, path, PC_TABLE_EVENTS);
    if (above->depth == SYSTEM_TABLE_DEPTH)
        return 0;
    struct descent below = {above->chooser, path, above->depth + 1};
    int result = pc_list_directory(AT_FDCWD, path, add_system_tables, &below);
    return result == -ENOTDIR ? 0 : result;
}

/* A row of Linux's layout, which names a folder. */
static int add_model(struct chooser *chooser, const char *directory, const char *model)
{
    int result = add_directory(chooser, model, PC_TABLE_EVENTS);
    if (result < 0 || chooser->has_shared_tables)
        return result;
    chooser->has_shared_tables = true;
    struct descent top = {chooser, directory, 0};
    return add_directory(chooser, directory, PC_TABLE_STANDARD)
               ?: pc_list_directory(AT_FDCWD, directory, add_system_tables, &top);
}

/* A row of Intel's layout, which names a file. */
static int add_file(struct chooser *chooser, const char *path, char *const row[COLUMNS])
{
    const char *kind = row[KIND], *role = row[ROLE], *core = chooser->core;
    struct pc_event_table table = {path, chooser->id, .kind = PC_TABLE_EVENTS};
    if (strcmp(kind, "metrics") == 0 || strcmp(kind, "retire latency") == 0)
        table.kind = *kind == 'm' ? PC_TABLE_METRICS : PC_TABLE_RETIRE_LATENCIES;
    if (strcmp(kind, "hybridcore") == 0 || (table.kind == PC_TABLE_METRICS && *role)) {
        core = strcmp(role, "Core") == 0   ? "cpu_core"
               : strcmp(role, "Atom") == 0 ? "cpu_atom"
                                           : "cpu_lowpower";
    }
    table.core = core;
    return pc_event_catalog_add(chooser->catalog, table);
}

/* A spreadsheet may save the file with quotes, or with another separator. No field has either. */
static char *take_field(char **line)
{
    char *field = strsep(line, ",;\t");
    if (!field)
        return "";
    field += strspn(field, " \"");
    size_t length = strlen(field);
    while (length && strchr(" \"", field[length - 1]))
        field[--length] = '\0';
    return field;
}

static bool is_kind_of_table(const char *kind)
{
    return pc_is_among(kind, strlen(kind),
                       "core,hybridcore,uncore,uncore experimental,metrics,retire latency", ',');
}

static int read_rows(struct chooser *chooser, const char *directory, char *text)
{
    const struct pcollect_host *host = chooser->catalog->pmus.host;
    size_t rows = 0;
    int result = 0;
    for (char *line; result == 0 && (line = strsep(&text, "\r\n"));) {
        char *row[COLUMNS], path[2 * PATH_MAX];
        for (size_t i = 0; i < COLUMNS; i++)
            row[i] = take_field(&line);
        if (row[MODEL][0] == '#' || !row[FILE_NAME][0] || !is_kind_of_table(row[KIND]))
            continue;
        rows++;
        if (!pc_tables_model_matches(&chooser->catalog->pmus, row[MODEL], chooser->id))
            continue;
        chooser->listed = true;
        snprintf(path, sizeof(path), "%s/%s", directory,
                 row[FILE_NAME] + (row[FILE_NAME][0] == '/'));
        if (!is_json(row[FILE_NAME]))
            return add_model(chooser, directory, path); /* the first such row wins */
        result = add_file(chooser, path, row);
    }
    return rows ? result
                : host->fail(host, -EINVAL,
                             "%s/mapfile.csv has no row of the form CPU,VERSION,FILE,core in UTF-8",
                             directory);
}

static int read_mapfile(struct chooser *chooser, const char *root, const char *folder,
                        const char *architecture)
{
    const struct pcollect_host *host = chooser->catalog->pmus.host;
    char directory[PATH_MAX], path[PATH_MAX + sizeof("/mapfile.csv")];
    snprintf(directory, sizeof(directory), "%s%s%s", root, folder, architecture);
    snprintf(path, sizeof(path), "%s/mapfile.csv", directory);
    struct pc_buffer text = {0};
    int result = pc_read_file(AT_FDCWD, path, &text, LARGEST_MAPFILE);
    chooser->has_mapfile |= result == 0;
    if (result == 0)
        result =
            read_rows(chooser, directory, (char *)pc_after(text.data, "\xef\xbb\xbf") ?: text.data);
    else if (result == -EFBIG)
        result = host->fail(host, -EINVAL, "%s is larger than the limit of %d MiB", path,
                            LARGEST_MAPFILE >> 20);
    else
        result = result == -ENOENT ? 0 : pc_fail_to_read(host, result, path);
    pc_buffer_free(&text);
    return result;
}

/* No two architectures spell a CPU alike, so each one's mapfile can be asked. */
static int read_mapfiles(struct chooser *chooser, const char *root)
{
    static const char *const architectures[] = {"/x86", "/arm64", "/powerpc", "/riscv", "/s390"};
    chooser->listed = false;
    int result = read_mapfile(chooser, root, "", "");
    for (size_t i = 0; result == 0 && !chooser->listed && i < 2 * PC_COUNT(architectures); i++)
        result = read_mapfile(chooser, root, i % 2 ? "/arch" : "", architectures[i / 2]);
    return result;
}

static int read_id(struct pc_pmus *pmus, char id[PC_LONGEST_CPU_ID])
{
    const char *given = pmus->host->option(pmus->host, "cpu");
    if (given)
        snprintf(id, PC_LONGEST_CPU_ID, "%s", given);
    return given ? 0 : pc_read_cpu_model(pmus, id);
}

static int choose_for_id(struct chooser *chooser, const char *directory, char *unlisted)
{
    int result = read_mapfiles(chooser, directory);
    if (chooser->has_mapfile && !chooser->listed)
        snprintf(unlisted, PC_LONGEST_CPU_ID, "%s", *chooser->id ? chooser->id : "unknown");
    return result;
}

int pc_tables_choose(struct pc_event_catalog *catalog, const char *directory,
                     char unlisted[PC_LONGEST_CPU_ID])
{
    struct pc_pmus *pmus = &catalog->pmus;
    const struct pcollect_host *host = pmus->host;
    *unlisted = '\0';
    if (access(directory, X_OK) < 0)
        return pc_fail_to_read(host, -errno, directory);
    struct chooser chooser = {.catalog = catalog};
    struct pc_names cores = pc_pmus_cores(pmus);
    int result = 0;
    /* Big and little Arm cores are different models, with tables of their own. */
    for (size_t i = 0; result == 0 && !host->option(host, "cpu") && i < cores.count; i++) {
        if (pc_read_midr(pmus, cores.items[i], chooser.id)) {
            chooser.core = cores.items[i];
            result = choose_for_id(&chooser, directory, unlisted);
        }
    }
    if (!chooser.core)
        result = read_id(pmus, chooser.id) ?: choose_for_id(&chooser, directory, unlisted);
    chooser.core = NULL;
    return result < 0 || chooser.has_mapfile ? result
                                             : add_directory(&chooser, directory, PC_TABLE_EVENTS);
}
