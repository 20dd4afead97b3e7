#include "plugins/probe/kprobe_sites.h"

#include "plugins/probe/registers.h"

#include <elf.h>
#include <fcntl.h>

#if defined(__x86_64__)
#define KERNEL_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define KERNEL_MACHINE EM_AARCH64
#else
#define KERNEL_MACHINE EM_NONE
#endif

struct search {
    const struct pcollect_host *host;
    const struct pc_probe_spec *spec;
    const struct pc_functions *functions;
    const char *name; /* as this kernel spells it */
    struct pc_probe_sites *sites;
};

static bool is_copy(const struct search *search, const struct pc_function *function,
                    enum pc_copy_kind *kind)
{
    const char *rest = pc_after(function->name, search->name);
    *kind = PC_COPY_SAME;
    if (!rest || (search->spec->file && strcmp(function->module, search->spec->file) != 0))
        return false;
    return !*rest ||
           (function->name + pc_copy_stem(function->name, kind) == rest && *kind != PC_COPY_COLD &&
            !(search->spec->has_offset && *kind != PC_COPY_SAME));
}

/* The kernel goes by name only if that is unique, within the module if one is given. */
static bool has_namesake(const struct search *search, const struct pc_function *function)
{
    for (size_t i = 0; i < search->functions->all.count; i++) {
        const struct pc_function *other = &search->functions->all.items[i];
        if (other != function && strcmp(other->name, function->name) == 0 &&
            (!*function->module || strcmp(other->module, function->module) == 0))
            return true;
    }
    return false;
}

/* Given with its module's name, the probe comes back whenever that module is loaded again. */
static int add_function(const struct search *search, const struct pc_function *function)
{
    struct pc_probe_sites *sites = search->sites;
    struct pc_probe_site site = {.offset = search->spec->offset};
    if (*function->module && !(sites->module = pc_arena_strdup(&sites->arena, function->module)))
        return -ENOMEM;
    if (!has_namesake(search, function)) {
        site.symbol = pc_arena_printf(&sites->arena, "%s%s%s", function->module,
                                      *function->module ? ":" : "", function->name);
        return site.symbol ? pc_sites_add(search->host, sites, &site) : -ENOMEM;
    }
    if (!function->address || site.offset)
        return search->host->fail(search->host, -ENODEV,
                                  "several kernel functions have this name: give the address of "
                                  "one, from /proc/kallsyms");
    site.offset = function->address;
    return pc_sites_add(search->host, sites, &site);
}

/* The kernel's code cannot be read here, so a .part is taken to be entered from its function. */
static int add_copies(const struct search *search, const char **changed)
{
    const struct pc_function *functions = search->functions->all.items;
    enum pc_copy_kind kind;
    bool has_whole = false;
    int result = 0;
    for (size_t i = 0; i < search->functions->all.count; i++)
        has_whole |= is_copy(search, &functions[i], &kind) && kind != PC_COPY_PART;
    for (size_t i = 0; result == 0 && i < search->functions->all.count; i++) {
        if (!is_copy(search, &functions[i], &kind))
            continue;
        if (kind == PC_COPY_PART && has_whole) {
            result = pc_sites_note_flaw(search->sites,
                                        "calls that go straight to the compiler's copy %s are not "
                                        "counted; %s+0 is the function alone",
                                        functions[i].name, search->name);
            continue;
        }
        *changed = kind == PC_COPY_SAME ? *changed : functions[i].name;
        result = add_function(search, &functions[i]);
    }
    return result;
}

static int fail_unknown(const struct search *search)
{
    struct pc_suggestion suggestion = {.typed = search->name};
    if (search->spec->file)
        return search->host->fail(search->host, -ENODEV,
                                  "no loaded module %s has a function '%s' (it may be inlined)",
                                  search->spec->file, search->name);
    pc_functions_suggest(search->functions, &suggestion);
    return search->host->fail_suggesting(search->host, -ENODEV, suggestion.best,
                                         "the kernel has no function '%s' (it may be inlined)",
                                         search->name);
}

/* Without the kernel's symbols, the kernel itself is left to judge the name. */
static int add_as_written(const struct search *search)
{
    const struct pc_probe_spec *spec = search->spec;
    struct pc_probe_site site = {.offset = spec->offset};
    if (spec->function &&
        !(site.symbol = pc_arena_printf(&search->sites->arena, "%s%s%s", spec->file ?: "",
                                        spec->file ? ":" : "", spec->function)))
        return -ENOMEM;
    return pc_sites_add(search->host, search->sites, &site);
}

/* Returns the name of the function that starts there, or NULL. */
static const char *describe_address(const struct search *search)
{
    const struct pc_function *nearest = NULL;
    for (size_t i = 0; i < search->functions->all.count; i++) {
        const struct pc_function *function = &search->functions->all.items[i];
        if (function->address && function->address <= search->spec->offset &&
            (!nearest || function->address > nearest->address))
            nearest = function;
    }
    if (nearest && *nearest->module)
        search->sites->module = pc_arena_strdup(&search->sites->arena, nearest->module);
    return nearest && nearest->address == search->spec->offset ? nearest->name : NULL;
}

static int read_functions(const struct pcollect_host *host, struct pc_functions *functions)
{
    if (!host->live || functions->all.count)
        return 0;
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    int result = pc_functions_read(functions, fd < 0 ? -errno : fd, PC_LIST_KALLSYMS);
    return result == 0 || result == -ENOENT || result == -EACCES || result == -EPERM
               ? 0
               : pc_fail_to_read(host, result, "/proc/kallsyms");
}

int pc_find_kernel_sites(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                         struct pc_functions *functions, struct pc_probe_sites *sites)
{
    struct search search = {host, spec, functions, spec->function, sites};
    char spelling[PC_LONGEST_FUNCTION];
    const char *changed = NULL;
    int result = read_functions(host, functions);
    if (result < 0)
        return result;
    if (!spec->function)
        search.name = describe_address(&search);
    else if (pc_after(spec->function, "sys_") &&
             pc_functions_find(functions, spec->function, spelling))
        search.name = spelling;
    result = spec->function && functions->all.count ? add_copies(&search, &changed)
                                                    : add_as_written(&search);
    if (result < 0 || !sites->list.count)
        return result ?: fail_unknown(&search);
    enum pc_copy_kind kind;
    pc_copy_stem(search.name ?: "", &kind);
    if (kind == PC_COPY_COLD && spec->on_return)
        return host->fail(host, -ENOENT, PC_NO_COLD_RETURN, search.name);
    sites->hooks_return = spec->on_return;
    if (!spec->on_return && (!search.name || (spec->function && spec->offset))) {
        sites->why_no_fields = "a function has its arguments only at its start";
        return 0;
    }
    bool is_system_call = search.name && (pc_after(search.name, "__x64_sys_") ||
                                          pc_after(search.name, "__arm64_sys_"));
    pc_give_fields(sites, KERNEL_MACHINE,
                   is_system_call ? PC_CONVENTION_SYSTEM_CALL : PC_CONVENTION_C, spec->on_return);
    return changed ? pc_sites_drop_fields(sites, changed) : 0;
}
