#include "lib/analysis/symbols/kernel.h"

#include "lib/analysis/elf/search.h"
#include "lib/analysis/symbols/elf_table.h"
#include "lib/analysis/symbols/locate.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/modules.h"
#include "lib/recording/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static const char image_prefix[] = PC_KERNEL_NAME;

static struct pc_build_id read_build_id(const char *notes)
{
    struct pc_build_id id = {0};
    int fd = open(notes, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        id.size = (uint8_t)pc_build_id_of_notes(fd, id.bytes);
    pc_close(&fd);
    return id;
}

static struct pc_binary *module_named(struct pc_kernel *kernel, const char *name)
{
    return pc_binary_get(kernel->binaries, &(struct pc_identity){.kind = PC_BINARY_MODULE}, name);
}

int pc_kernel_init(struct pc_kernel *kernel, struct pc_binaries *binaries, uint32_t *versions)
{
    kernel->binaries = binaries;
    kernel->image =
        pc_binary_get(binaries, &(struct pc_identity){.kind = PC_BINARY_KERNEL}, "[kernel]");
    kernel->space = pc_space_new(versions);
    return kernel->image && kernel->space ? 0 : -ENOMEM;
}

void pc_kernel_free(struct pc_kernel *kernel)
{
    pc_kallsyms_free(&kernel->kallsyms);
    pc_kernel_code_free(&kernel->code);
    pc_space_release(kernel->space);
}

static void start_list(struct pc_kernel *kernel, bool in_thread)
{
    pc_kallsyms_start(&kernel->kallsyms, kernel->binaries->sources.kallsyms ?: "/proc/kallsyms",
                      in_thread);
}

void pc_kernel_prepare(struct pc_kernel *kernel)
{
    if (kernel->binaries->sources.may_start_thread && !kernel->binaries->sources.holds_names)
        start_list(kernel, true);
}

/* "/lib/modules/.../snd-pcm.ko.xz" is "[snd_pcm]" in the symbol list. */
static void module_name(const char *path, char name[PC_MODULE_NAME_SIZE])
{
    const char *base = *path == '[' ? path + 1 : basename(path);
    snprintf(name, PC_MODULE_NAME_SIZE, "[%.*s]", (int)strcspn(base, "./]"), base);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
}

static void check_module(struct pc_binary *module, const struct pc_build_id *id)
{
    char path[128];
    snprintf(path, sizeof(path), "/sys/module/%.*s/notes/.note.gnu.build-id",
             (int)strcspn(module->path + 1, "]"), module->path + 1);
    struct pc_build_id loaded = read_build_id(path);
    module->replaced = loaded.size && !pc_build_id_equal(id, &loaded);
}

struct pc_binary *pc_kernel_describe(struct pc_kernel *kernel, const char *path,
                                     const struct pc_mapping *mapping, const struct pc_build_id *id)
{
    if (strncmp(path, image_prefix, strlen(image_prefix)) == 0) {
        kernel->anchor = mapping->offset;
        kernel->anchor_is_stext = strcmp(path + strlen(image_prefix), "_stext") == 0;
        if (id->size)
            kernel->build_id = *id;
        return NULL;
    }
    if (*path != '/' && *path != '[')
        return NULL;
    char name[PC_MODULE_NAME_SIZE];
    module_name(path, name);
    struct pc_binary *module = module_named(kernel, name);
    if (module && id->size)
        check_module(module, id);
    return module;
}

struct pc_binary *pc_kernel_program(struct pc_kernel *kernel, const char *name)
{
    struct pc_binary *program = module_named(kernel, name);
    if (program && !program->loaded) {
        program->loaded = program->passing = true;
        program->name = strncmp(name, "bpf_", 4) == 0 ? "[bpf]" : kernel->image->name;
        pc_symbols_add(&program->symbols, 0, UINT32_MAX, PC_RANK_LATEST, name, strlen(name));
        pc_allocated(kernel->binaries,
                     !program->symbols.out_of_memory &&
                         PC_PUSH(&program->segments, (struct pc_segment){0, UINT32_MAX, 0}) == 0);
    }
    return program;
}

static bool is_running(const struct pc_kernel *kernel)
{
    struct pc_build_id running = read_build_id("/sys/kernel/notes");
    return kernel->build_id.size && running.size ? pc_build_id_equal(&kernel->build_id, &running)
                                                 : pc_same_release(&kernel->binaries->sources);
}

static bool predates_boot(const struct timespec *time)
{
    uint64_t boot = pc_clock_ns(CLOCK_REALTIME) - pc_clock_ns(CLOCK_BOOTTIME);
    return time->tv_sec && (uint64_t)time->tv_sec < boot / PC_SECOND;
}

static void take_symbols(struct pc_binary *binary, struct pc_symbols *symbols)
{
    binary->symbols = *symbols;
    *symbols = (struct pc_symbols){0};
}

static uint64_t anchor_of(const struct pc_kernel *kernel, const struct pc_kallsyms *list)
{
    return kernel->anchor_is_stext ? list->stext : list->text;
}

/* Whatever their addresses in two boots, a kernel's functions lie the same way to each other. */
static bool is_same_layout(const struct pc_kallsyms *a, const struct pc_kallsyms *b)
{
    const struct pc_symbol *last = &a->core.list.items[a->core.list.count - 1];
    for (const struct pc_symbol *symbol = a->core.list.items; symbol <= last; symbol++) {
        uint64_t address = symbol->start - (a->text ?: a->stext) + (a->text ? b->text : b->stext);
        const struct pc_symbol *other = pc_symbols_find(&b->core, address);
        if (!other || other->start != address)
            return false;
    }
    return true;
}

static bool agrees_with_stored(const struct pc_kernel *kernel, uint64_t shift)
{
    const struct pc_stored_symbols *stored = &kernel->image->stored->lasting;
    for (size_t i = 0; i < stored->list.count; i++) {
        uint64_t address = stored->list.items[i].start + shift;
        const struct pc_symbol *symbol = pc_symbols_find(&kernel->kallsyms.core, address);
        if (!symbol || symbol->start != address)
            return false;
    }
    return true;
}

/* A list does not say whose it is. The names that the recording holds can tell, and so can the
 * running kernel: the copy must be like its list just if it is the one that was recorded. */
static bool is_other_kernels(const struct pc_kernel *kernel, uint64_t shift)
{
    const struct pc_kallsyms *copy = &kernel->kallsyms;
    if (kernel->image->stored && kernel->image->stored->lasting.list.count)
        return !agrees_with_stored(kernel, shift);
    struct pc_build_id id = read_build_id("/sys/kernel/notes");
    if (!kernel->build_id.size || !id.size || !(copy->text || copy->stext))
        return false;
    struct pc_kallsyms running = {0};
    pc_kallsyms_start(&running, "/proc/kallsyms", false);
    bool other = !running.error && running.core.list.count &&
                 is_same_layout(copy, &running) != pc_build_id_equal(&kernel->build_id, &id);
    pc_kallsyms_free(&running);
    return other;
}

static void load_list(struct pc_kernel *kernel)
{
    struct pc_kallsyms *list = &kernel->kallsyms;
    start_list(kernel, false);
    pc_kallsyms_wait(list);
    pc_allocated(kernel->binaries, list->error != -ENOMEM);
    uint64_t anchor = anchor_of(kernel, list);
    uint64_t shift = kernel->anchor && anchor ? anchor - kernel->anchor : 0;
    if (list->error) {
        pc_binary_notice(kernel->binaries, kernel->image, "%s: %s", list->path,
                         strerror(-list->error));
    } else if (!list->core.list.count) {
        pc_binary_notice(kernel->binaries, kernel->image, "%s hides its addresses from this user",
                         list->path);
    } else if (!kernel->anchor && kernel->running &&
               predates_boot(&kernel->binaries->sources.latest)) {
        pc_binary_notice(kernel->binaries, kernel->image,
                         "its address in that boot was not recorded");
    } else if (!kernel->running && is_other_kernels(kernel, shift)) {
        pc_binary_notice(kernel->binaries, kernel->image,
                         "%s is from another kernel than the recorded one (%s)", list->path,
                         kernel->binaries->sources.release ?: "of unknown release");
    } else {
        kernel->shift = shift;
        take_symbols(kernel->image, &list->core);
    }
}

static void load_vmlinux(struct pc_kernel *kernel)
{
    const struct pc_symbol_sources *sources = &kernel->binaries->sources;
    struct pc_elf file = {0};
    uint64_t anchor;
    if (kernel->anchor && pc_locate_vmlinux(kernel->binaries, &kernel->build_id, &file) &&
        pc_elf_symbol_address(&file, kernel->anchor_is_stext ? "_stext" : "_text", &anchor)) {
        kernel->shift = anchor - kernel->anchor;
        pc_elf_add_symbols(&file, SHT_SYMTAB, &kernel->image->symbols);
        pc_symbols_sort(&kernel->image->symbols);
    } else {
        pc_binary_notice(kernel->binaries, kernel->image,
                         "another kernel (%s) was recorded; install its debug package, or pass "
                         "a copy of its /proc/kallsyms with --kallsyms",
                         sources->release ?: "of unknown release");
    }
    pc_allocated(kernel->binaries, !file.out_of_memory && !kernel->image->symbols.out_of_memory);
    pc_elf_close(&file);
}

void pc_kernel_load(struct pc_kernel *kernel)
{
    bool copied = kernel->binaries->sources.kallsyms;
    if (kernel->image->loaded)
        return;
    kernel->image->loaded = true;
    kernel->running = !copied && is_running(kernel);
    if (copied || kernel->running)
        load_list(kernel);
    else
        load_vmlinux(kernel);
}

/* The list is waited for only if it is the recorded kernel's. Any other may still be being read. */
static bool has_list(const struct pc_kernel *kernel)
{
    return !kernel->image->notice && (kernel->running || kernel->binaries->sources.kallsyms);
}

/* A module lands elsewhere each time it is loaded, so it gets a segment for where it is now. */
static int place_module(void *context, const char *name, uint64_t start, uint64_t size)
{
    struct pc_binary *module = context;
    (void)size;
    if (start && strcmp(name, module->path) == 0)
        return PC_PUSH(&module->segments, (struct pc_segment){0, UINT32_MAX, start});
    return 0;
}

static void load_module(struct pc_kernel *kernel, struct pc_binary *module)
{
    module->loaded = true;
    if (kernel->running && module->replaced) {
        pc_binary_notice(kernel->binaries, module, "its build id has changed");
        return;
    }
    for (size_t i = 0; has_list(kernel) && i < kernel->kallsyms.modules.count; i++) {
        struct pc_module_symbols *listed = &kernel->kallsyms.modules.items[i];
        if (strcmp(listed->name, module->path) == 0)
            take_symbols(module, &listed->symbols);
    }
    if (kernel->running)
        pc_allocated(kernel->binaries, pc_visit_modules(place_module, module) == 0);
    if (!module->symbols.list.count && !kernel->image->notice)
        pc_binary_notice(kernel->binaries, module, "that module is not loaded");
}

void pc_kernel_look(struct pc_kernel *kernel)
{
    if (kernel->looked_epoch != kernel->binaries->epoch + 1)
        pc_kernel_code_look(&kernel->code);
    kernel->looked_epoch = kernel->binaries->epoch + 1;
    pc_allocated(kernel->binaries, !kernel->code.out_of_memory);
}

/* A module's folder in sysfs is dated when it is first looked at, so never before its loading. */
static bool may_be_newer(struct pc_kernel *kernel, struct pc_binary *module)
{
    const struct timespec *latest = &kernel->binaries->sources.latest;
    char path[128];
    struct stat folder;
    snprintf(path, sizeof(path), "/sys/module/%.*s", (int)strcspn(module->path + 1, "]"),
             module->path + 1);
    if (!latest->tv_sec || stat(path, &folder) < 0 ||
        pc_file_version(&folder) <= pc_file_version(&(struct stat){.st_mtim = *latest}))
        return false;
    pc_binary_notice(kernel->binaries, module, "it may have been loaded after the recording");
    return true;
}

/* Modules and BPF programs come and go, and the next one takes the address of the last. */
static bool came_later(struct pc_kernel *kernel, struct pc_binary *owner,
                       const struct pc_symbol *symbol, uint64_t address)
{
    const char *name = owner->symbols.names.data + symbol->name;
    if (!kernel->running)
        return false;
    if (strncmp(name, PC_BPF_PREFIX, strlen(PC_BPF_PREFIX)) != 0)
        return may_be_newer(kernel, owner);
    pc_kernel_look(kernel);
    const struct pc_code_region *program =
        pc_kernel_code_program(&kernel->code, address, kernel->binaries->time_ns);
    return !program || program->start != symbol->start;
}

/* The module at an address that the recording does not describe. The list can tell only if it is
 * from the same boot. */
static struct pc_binary *listed_owner(struct pc_kernel *kernel, uint64_t address)
{
    for (size_t i = 0; has_list(kernel) && !kernel->shift && i < kernel->kallsyms.modules.count;
         i++) {
        struct pc_binary *module = module_named(kernel, kernel->kallsyms.modules.items[i].name);
        if (!module)
            break;
        if (!module->loaded && pc_symbols_find(&kernel->kallsyms.modules.items[i].symbols, address))
            load_module(kernel, module);
        const struct pc_symbol *symbol = pc_symbols_find(&module->symbols, address);
        if (symbol)
            return came_later(kernel, module, symbol, address) ? NULL : module;
    }
    return NULL;
}

bool pc_kernel_is_busy(const struct pc_kernel *kernel)
{
    return kernel->kallsyms.reading && !kernel->kallsyms.finished;
}

struct pc_place pc_kernel_place(struct pc_kernel *kernel, const struct pc_mapping *mapping,
                                uint64_t address)
{
    struct pc_binaries *binaries = kernel->binaries;
    if (binaries->sources.live)
        return pc_kernel_place_live(kernel, mapping, address);
    struct pc_stored_symbol *stored = pc_stored_find(kernel->image, address);
    binaries->fleeting =
        binaries->sources.holds_names && (stored ? stored->placed : kernel->image->stored != NULL);
    if (stored)
        return pc_stored_place(binaries, kernel->image, stored, address);
    pc_kernel_load(kernel);
    if (mapping) {
        struct pc_binary *module = mapping->binary;
        if (!module->loaded)
            load_module(kernel, module);
        bool as_recorded = !module->segments.count && module->symbols.list.count;
        return pc_binary_place(binaries, module,
                               as_recorded ? address
                                           : pc_binary_address(module, address - mapping->start));
    }
    if (pc_symbols_find(&kernel->image->symbols, address + kernel->shift))
        return pc_binary_place(binaries, kernel->image, address + kernel->shift);
    struct pc_binary *owner = listed_owner(kernel, address);
    return owner ? pc_binary_place(binaries, owner, address)
                 : (struct pc_place){pc_binary_address_frame(binaries, kernel->image, address), 0};
}
