#include "plugins/shared/pmu.h"

#include "lib/base/ascii.h"
#include "lib/base/number.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Enough for a list of every second one of 8,192 CPUs. */
enum { LONGEST_FILE = 24 * 1024, LONGEST_PATH = 3 * NAME_MAX };

#define DIGITS "0123456789"

struct cached_file {
    const char *text; /* NULL if there is no such file */
};

int pc_pmus_create(const struct pcollect_host *host, void **state)
{
    struct pc_pmus *pmus = calloc(1, sizeof(*pmus));
    if (!pmus)
        return -ENOMEM;
    pmus->host = host;
    *state = pmus;
    return 0;
}

void pc_pmus_free(struct pc_pmus *pmus)
{
    pc_map_free(&pmus->files);
    pc_map_free(&pmus->directories);
    pc_arena_free(&pmus->arena);
}

void pc_pmus_destroy(void *state)
{
    pc_pmus_free(state);
    free(state);
}

int pc_pmus_result(const struct pc_pmus *pmus, int result)
{
    const char *what = pmus->unreadable ?: "the PMUs in sysfs";
    if (pmus->error == -EFBIG)
        return pmus->host->fail(pmus->host, -EFBIG, "%s is larger than the limit of %d KiB", what,
                                LONGEST_FILE >> 10);
    return pmus->error ? pc_fail_to_read(pmus->host, pmus->error, what) : result;
}

static void *checked(struct pc_pmus *pmus, void *memory)
{
    if (!memory)
        pmus->error = -ENOMEM;
    return memory;
}

void *pc_pmus_alloc(struct pc_pmus *pmus, size_t count, size_t size)
{
    return checked(pmus, pc_arena_alloc(&pmus->arena, count ?: 1, size));
}

void pc_pmus_note_failure(struct pc_pmus *pmus, int result, const char *path)
{
    if (result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EISDIR ||
        result == -ENAMETOOLONG)
        return;
    pmus->error = result;
    pmus->unreadable = pc_arena_printf(&pmus->arena, "%s in sysfs", path);
}

/* A zeroed entry for the path in one of the two caches, or NULL. */
static void *remember(struct pc_pmus *pmus, struct pc_map *cache, const char *path, size_t size)
{
    char *key = pc_arena_strdup(&pmus->arena, path);
    void *entry = pc_arena_alloc(&pmus->arena, 1, size);
    return checked(pmus, key && entry && pc_map_put_text(cache, key, entry) == 0 ? entry : NULL);
}

const char *pc_pmu_file(struct pc_pmus *pmus, const char *pmu, const char *format, ...)
{
    char path[LONGEST_PATH];
    int start = snprintf(path, sizeof(path), PC_DEVICES "/%.*s/", NAME_MAX, pmu);
    va_list args;
    va_start(args, format);
    vsnprintf(path + start, sizeof(path) - (size_t)start, format, args);
    va_end(args);

    struct cached_file *file = pc_map_get_text(&pmus->files, path);
    if (file)
        return file->text;
    if (!(file = remember(pmus, &pmus->files, path, sizeof(*file))))
        return NULL;
    char text[LONGEST_FILE];
    int result = pmus->host->read_file(pmus->host, path, text, sizeof(text));
    pc_pmus_note_failure(pmus, result, path);
    if (result >= 0)
        file->text = checked(pmus, pc_arena_strdup(&pmus->arena, text));
    return file->text;
}

static struct pc_names directory_at(struct pc_pmus *pmus, const char *path)
{
    struct pc_names *names = pc_map_get_text(&pmus->directories, path);
    if (names)
        return *names;
    if (!(names = remember(pmus, &pmus->directories, path, sizeof(*names))))
        return (struct pc_names){0};
    pc_pmus_note_failure(pmus, pc_read_names(pmus->host, path, &pmus->arena, names), path);
    return *names;
}

struct pc_names pc_pmus_all(struct pc_pmus *pmus)
{
    return directory_at(pmus, PC_DEVICES);
}

struct pc_names pc_pmu_directory(struct pc_pmus *pmus, const char *pmu, const char *directory)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof(path), PC_DEVICES "/%s/%s", pmu, directory);
    return directory_at(pmus, path);
}

typedef bool pmu_test(struct pc_pmus *pmus, const char *pmu, const char *pattern);

static struct pc_names select_pmus(struct pc_pmus *pmus, pmu_test *test, const char *pattern)
{
    struct pc_names all = pc_pmus_all(pmus), chosen = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (!test(pmus, all.items[i], pattern))
            continue;
        if (!chosen.items && !(chosen.items = pc_pmus_alloc(pmus, all.count - i, sizeof(char *))))
            break;
        chosen.items[chosen.count++] = all.items[i];
    }
    return chosen;
}

/* What tells boxes apart: "_3", "3", "_0_1", or an address such as "_87e1b0000000". By the kernel's
 * rule that has three digits or more; Intel's units, such as uncore_d2d, only look like one. */
static bool is_box_suffix(const char *name, size_t start)
{
    const char *suffix = name + start;
    if (!start || !*suffix)
        return false;
    if (*suffix != '_')
        return !strchr(DIGITS "_", suffix[-1]) && !suffix[strspn(suffix, DIGITS)];
    if (pc_is_digit(suffix[1]) && !suffix[strspn(suffix, "_" DIGITS)])
        return true;
    size_t digits = strspn(suffix + 1, DIGITS "abcdef");
    return digits > 2 && !suffix[1 + digits] && !pc_spells(name, start, "uncore");
}

static const char *short_name(const char *pmu)
{
    return pc_after(pmu, "uncore_") ?: pmu;
}

static bool is_named(struct pc_pmus *pmus, const char *pmu, const char *name)
{
    (void)pmus;
    return strcmp(pmu, name) == 0;
}

static bool is_box_of(const char *name, const char *family)
{
    const char *suffix = pc_after(name, family);
    return suffix && (!*suffix || is_box_suffix(name, (size_t)(suffix - name)));
}

static bool answers_to(const char *name, const char *pattern)
{
    if (pc_is_glob(pattern))
        return fnmatch(pattern, name, 0) == 0 || fnmatch(pattern, short_name(name), 0) == 0;
    return is_box_of(name, pattern) || is_box_of(short_name(name), pattern);
}

static bool name_matches(struct pc_pmus *pmus, const char *pmu, const char *pattern)
{
    (void)pmus;
    return answers_to(pmu, pattern);
}

static bool alias_matches(struct pc_pmus *pmus, const char *pmu, const char *pattern)
{
    const char *alias = pc_pmu_file(pmus, pmu, "alias");
    return alias && answers_to(alias, pattern);
}

struct pc_names pc_pmus_match(struct pc_pmus *pmus, const char *pattern)
{
    struct pc_names found = select_pmus(pmus, is_named, pattern);
    if (!found.count)
        found = select_pmus(pmus, name_matches, pattern);
    /* Only Intel's uncore driver gives aliases, and it starts them all this way. */
    if (!found.count && pc_after(short_name(pattern), "type"))
        found = select_pmus(pmus, alias_matches, pattern);
    return found;
}

const char *pc_pmu_family(struct pc_pmus *pmus, const char *pmu)
{
    size_t length = strlen(pmu), shortest = length;
    while (length-- > 0)
        if (is_box_suffix(pmu, length) && (pmu[length] == '_' || shortest == strlen(pmu)))
            shortest = length;
    if (!pmu[shortest])
        return pmu;
    const char *family = checked(pmus, pc_arena_strndup(&pmus->arena, pmu, shortest));
    if (!family || select_pmus(pmus, is_named, family).count)
        return pmu;
    /* The digits of a lone i915 or amd_l3 number no box. */
    return pmu[shortest] == '_' || pc_pmus_match(pmus, family).count > 1 ? family : pmu;
}

static bool has_own_cpus(struct pc_pmus *pmus, const char *pmu, const char *unused)
{
    (void)unused;
    return pc_pmu_file(pmus, pmu, "cpus");
}

struct pc_names pc_pmus_cores(struct pc_pmus *pmus)
{
    if (!pmus->cores_known) {
        pmus->cores_known = true;
        pmus->cores = select_pmus(pmus, is_named, "cpu");
        if (!pmus->cores.count)
            pmus->cores = select_pmus(pmus, is_named, "cpum_cf"); /* s390 */
        if (!pmus->cores.count)
            pmus->cores = select_pmus(pmus, has_own_cpus, NULL);
    }
    return pmus->cores;
}

bool pc_pmu_is_core(struct pc_pmus *pmus, const char *pmu)
{
    return pc_is_among(pmu, strlen(pmu), "cpu cpum_cf", ' ') || has_own_cpus(pmus, pmu, NULL);
}

bool pc_pmu_is_shared(struct pc_pmus *pmus, const char *pmu)
{
    return pc_pmu_file(pmus, pmu, "cpumask") && !pc_pmu_is_core(pmus, pmu);
}

const char *pc_pmu_cpus(struct pc_pmus *pmus, const char *pmu)
{
    if (!pc_pmu_is_core(pmus, pmu))
        return pc_pmu_file(pmus, pmu, "cpumask");
    return pc_pmus_cores(pmus).count > 1 ? pc_pmu_file(pmus, pmu, "cpus") : NULL;
}

int pc_pmu_type(struct pc_pmus *pmus, const char *pmu, uint32_t *type)
{
    const char *text = pc_pmu_file(pmus, pmu, "type");
    uint64_t number;
    if (!text || pc_parse_u64(text, &number) < 0 || number > UINT32_MAX)
        return pmus->host->fail(pmus->host, -ENODEV, "sysfs gives PMU '%s' no type number", pmu);
    *type = (uint32_t)number;
    return 0;
}

bool pc_is_event_file(const char *name)
{
    const char *dot = strrchr(name, '.');
    return !dot || !pc_is_among(dot, strlen(dot), ".scale .unit .per-pkg .snapshot", ' ');
}

const char *pc_pmu_find_event(struct pc_pmus *pmus, const char *pmu, const char *name)
{
    /* Every vendor's name is sought here first, on every PMU, so a miss must cost no I/O. */
    struct pc_names events = pc_pmu_directory(pmus, pmu, "events");
    const char *found = NULL;
    size_t length = strlen(name);
    for (size_t i = 0; i < events.count; i++)
        if (pc_spells(name, length, events.items[i]) && pc_is_event_file(events.items[i]) &&
            (!found || strcmp(events.items[i], name) == 0))
            found = events.items[i];
    return found;
}

void pc_pmu_suggest_event(struct pc_pmus *pmus, const char *pmu, struct pc_suggestion *suggestion)
{
    struct pc_names events = pc_pmu_directory(pmus, pmu, "events");
    for (size_t i = 0; i < events.count; i++)
        if (pc_is_event_file(events.items[i]))
            pc_suggest(suggestion, events.items[i]);
}

int pc_fail_without_pmu(struct pc_pmus *pmus)
{
    return pmus->host->fail(pmus->host, -ENODEV,
                            "this machine has no hardware PMU (a virtual machine has one only if "
                            "its hypervisor provides it); software events such as task-clock and "
                            "tracepoints need none");
}
