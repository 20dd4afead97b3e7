/* The resolver's picture of the machine, kept up to date from the records between samples. */
#include "lib/analysis/profile/resolver.h"

#include "lib/analysis/symbols/jit.h"
#include "lib/recording/capture.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

int pc_resolver_describe(struct pc_resolver *resolver, const struct pcollect_capture *capture)
{
    struct pc_arena *arena = &resolver->kernel.image->arena;
    struct utsname here;
    resolver->binaries.sources.holds_names = capture->holds_names;
    if (!resolver->machine && uname(&here) == 0)
        resolver->machine = pc_unwind_machine(capture->architecture ?: here.machine);
    if (!resolver->binaries.sources.release && capture->kernel_release) {
        resolver->binaries.sources.release = pc_arena_strdup(arena, capture->kernel_release);
        pc_allocated(&resolver->binaries, resolver->binaries.sources.release);
    }
    for (; resolver->build_ids_seen < capture->build_id_count; resolver->build_ids_seen++) {
        const struct pcollect_build_id *listed = &capture->build_ids[resolver->build_ids_seen];
        struct pc_build_id id = pc_build_id(listed->bytes, listed->length);
        if (strcmp(listed->path, PC_KERNEL_NAME) == 0)
            resolver->kernel.build_id = id;
        const char *path = pc_arena_strdup(arena, listed->path);
        void *kept = pc_arena_copy(arena, &id, sizeof(id));
        pc_allocated(&resolver->binaries,
                     path && kept && pc_map_put_text(&resolver->build_ids, path, kept) == 0);
    }
    if (pc_capture_samples_kernel(capture))
        pc_kernel_prepare(&resolver->kernel);
    return pc_resolver_status(resolver);
}

static struct pc_build_id build_id_of(const struct pc_resolver *resolver,
                                      const struct pc_sideband *sideband)
{
    const struct pc_build_id *listed = pc_map_get_text(&resolver->build_ids, sideband->map.path);
    return listed && !sideband->map.build_id_length
               ? *listed
               : pc_build_id(sideband->map.build_id, sideband->map.build_id_length);
}

static bool is_huge_pages(const char *path)
{
    return starts_with(path, "/anon_hugepage") || strstr(path, "/libhugetlbfs.tmp.");
}

static enum pc_binary_kind kind_of(const struct pc_sideband *sideband)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/SYSV", "/memfd:", "[heap]", "[stack", "[anon"};
    const char *path = sideband->map.path;
    for (size_t i = 0; !sideband->map.build_id_length && i < PC_COUNT(anonymous); i++)
        if (starts_with(path, anonymous[i]))
            return PC_BINARY_JIT;
    if (is_huge_pages(path) || pc_is_jitdump(path))
        return PC_BINARY_JIT;
    /* A process of another word size has another vDSO than ours. */
    if (strcmp(path, "[vdso]") == 0 && (sideband->map.start > UINT32_MAX) == (sizeof(long) == 8))
        return PC_BINARY_VDSO;
    return *path == '/' ? PC_BINARY_FILE : *path ? PC_BINARY_BARE : PC_BINARY_JIT;
}

struct pc_binary *pc_resolver_binary_of(struct pc_resolver *resolver,
                                        const struct pc_sideband *sideband)
{
    static const char deleted[] = " (deleted)";
    struct pc_identity identity = {.kind = kind_of(sideband)};
    char path[PATH_MAX];
    if (identity.kind == PC_BINARY_JIT) {
        identity.jit_pid = sideband->pid;
        snprintf(path, sizeof(path), "perf-%d.map", sideband->pid);
    } else {
        identity.build_id = build_id_of(resolver, sideband);
        identity.inode = identity.build_id.size ? 0 : sideband->map.inode;
        identity.origin = identity.build_id.size ? 0 : sideband->map.origin;
        size_t length = strnlen(sideband->map.path, sizeof(path) - 1), tail = strlen(deleted);
        if (length > tail && strcmp(sideband->map.path + length - tail, deleted) == 0)
            length -= tail;
        memcpy(path, sideband->map.path, length);
        path[length] = '\0';
    }
    struct pc_binary *binary = pc_binary_get(&resolver->binaries, &identity, path);
    if (binary && pc_is_jitdump(sideband->map.path))
        pc_jit_announce_dump(&resolver->binaries, binary, sideband->map.path, sideband->map.inode);
    if (binary && !binary->holders[0].pid)
        binary->holders[0] = (struct pc_holder){sideband->pid, sideband->map.start,
                                                sideband->map.start + sideband->map.length};
    return binary;
}

static int map_in_process(struct pc_resolver *resolver, const struct pc_sideband *sideband,
                          struct pc_mapping *mapping)
{
    struct pc_thread *thread = pc_task_tree_thread(&resolver->tasks, sideband->pid, sideband->tid);
    mapping->binary = pc_resolver_binary_of(resolver, sideband);
    if (!thread || !mapping->binary)
        return -ENOMEM;
    bool anonymous = mapping->binary->identity->kind == PC_BINARY_JIT;
    if (anonymous)
        mapping->offset = mapping->start;
    struct pc_space *space = thread->process->maps;
    int result = anonymous ? pc_space_map_anonymous(&space, &resolver->space_versions, mapping,
                                                    is_huge_pages(sideband->map.path))
                           : pc_space_map(&space, &resolver->space_versions, mapping);
    thread->process->maps = space;
    return result;
}

static int map_in_kernel(struct pc_resolver *resolver, const struct pc_mapping *mapping)
{
    return mapping->binary
               ? pc_space_map(&resolver->kernel.space, &resolver->space_versions, mapping)
               : 0;
}

static int apply_map(struct pc_resolver *resolver, const struct pc_sideband *sideband)
{
    struct pc_mapping mapping = {sideband->map.start, sideband->map.start + sideband->map.length,
                                 sideband->map.offset, NULL};
    if (!sideband->map.kernel)
        return sideband->map.executable ? map_in_process(resolver, sideband, &mapping) : 0;
    struct pc_build_id id = build_id_of(resolver, sideband);
    mapping.binary = pc_kernel_describe(&resolver->kernel, sideband->map.path, &mapping, &id);
    return map_in_kernel(resolver, &mapping);
}

static int apply_symbol(struct pc_resolver *resolver, const struct pc_sideband *sideband)
{
    if (sideband->symbol.removed)
        return 0;
    struct pc_mapping mapping = {sideband->symbol.start,
                                 sideband->symbol.start + sideband->symbol.length, 0,
                                 pc_kernel_program(&resolver->kernel, sideband->symbol.name)};
    return map_in_kernel(resolver, &mapping);
}

int pc_resolver_apply(struct pc_resolver *resolver, const struct pc_sideband *sideband)
{
    int result = sideband->kind == PC_SIDEBAND_MAP ? apply_map(resolver, sideband)
                 : sideband->kind == PC_SIDEBAND_SYMBOL
                     ? apply_symbol(resolver, sideband)
                     : pc_task_tree_apply(&resolver->tasks, sideband);
    pc_allocated(&resolver->binaries, result == 0);
    return pc_resolver_status(resolver);
}
