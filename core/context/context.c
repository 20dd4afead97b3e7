#include "core/context/context.h"

#include "lib/base/error.h"
#include "lib/base/sized.h"
#include "lib/files/writer.h"

#include <stdlib.h>

/* Replaces an array of pointers that ends with NULL by a copy; with `texts`, the strings too. */
static int copy_list(struct pc_arena *arena, void *list, bool texts)
{
    const char *const *items;
    size_t count = 0;
    memcpy(&items, list, sizeof(items));
    if (!items)
        return 0;
    while (items[count])
        count++;
    const char **copy = pc_arena_copy(arena, items, (count + 1) * sizeof(*items));
    if (!copy)
        return -ENOMEM;
    memcpy(list, &copy, sizeof(copy));
    for (size_t i = 0; texts && i < count; i++)
        if (!(copy[i] = pc_arena_strdup(arena, copy[i])))
            return -ENOMEM;
    return 0;
}

static int copy_options(struct pc_context *context, const struct pcollect_options *given,
                        struct pcollect_error *error)
{
    struct pcollect_options *options = &context->options;
    struct pc_arena *arena = &context->arena;
    if (given->size < sizeof(given->size))
        return pc_fail(error, -EINVAL, "set options.size to sizeof(struct pcollect_options)");
    for (size_t i = sizeof(*options); i < given->size; i++)
        if (((const char *)given)[i])
            return pc_fail(error, -EINVAL, "the options use a field that this libpcollect lacks");
    pc_copy_sized(options, sizeof(*options), given, given->size);
    const char **texts[] = {&options->sysfs_root, &options->plugin_directory};
    for (size_t i = 0; i < PC_COUNT(texts); i++)
        if (*texts[i] && !(*texts[i] = pc_arena_strdup(arena, *texts[i])))
            return pc_no_memory(error);
    if (copy_list(arena, &options->plugins, false) < 0 ||
        copy_list(arena, &options->command, true) < 0 ||
        copy_list(arena, &options->invocation, true) < 0)
        return pc_no_memory(error);
    return 0;
}

int pc_context_open(struct pc_context *context, const struct pcollect_options *options,
                    struct pcollect_error *error)
{
    *context = (struct pc_context){
        .sysfs = {.root = -1, .tracefs = -1},
        .topology.sysfs = &context->sysfs,
        .health.size = sizeof(context->health),
    };
    int result = pc_loop_open(&context->loop);
    if (result < 0)
        return pc_fail_system(error, result, "cannot make an event loop");
    if (options && (result = copy_options(context, options, error)) < 0)
        return result;
    const char *root = context->options.sysfs_root;
    if ((result = pc_sysfs_init(&context->sysfs, root)) == 0)
        return 0;
    pc_fail_system(error, result, "cannot open the sysfs root %s", root ? root : "/sys");
    bool misnamed = root && (result == -ENOENT || result == -ENOTDIR);
    return misnamed ? pc_fail(error, -EINVAL, "%s", error->message) : error->code;
}

void pc_context_close(struct pc_context *context)
{
    pc_topology_free(&context->topology);
    pc_kubelet_free(&context->kubelet);
    pc_sysfs_close(&context->sysfs);
    pc_loop_close(&context->loop);
    free(context->writers.items);
    free(context->threads.items);
    pc_arena_free(&context->arena);
}

int pc_context_add_writer(struct pc_context *context, const struct pc_writer *writer)
{
    return PC_PUSH(&context->writers, writer);
}

void pc_context_remove_writer(struct pc_context *context, const struct pc_writer *writer)
{
    for (size_t i = context->writers.count; i-- > 0;)
        if (context->writers.items[i] == writer)
            context->writers.items[i] = context->writers.items[--context->writers.count];
}

int pc_context_add_thread(struct pc_context *context, const int32_t *tid)
{
    return PC_PUSH(&context->threads, tid);
}

void pc_context_remove_thread(struct pc_context *context, const int32_t *tid)
{
    for (size_t i = context->threads.count; i-- > 0;)
        if (context->threads.items[i] == tid)
            context->threads.items[i] = context->threads.items[--context->threads.count];
}

bool pc_context_owns_thread(const struct pc_context *context, pid_t tid)
{
    for (size_t i = 0; i < context->threads.count; i++)
        if (tid && __atomic_load_n(context->threads.items[i], __ATOMIC_RELAXED) == tid)
            return true;
    for (size_t i = 0; i < context->writers.count; i++)
        if (pc_writer_is_thread(context->writers.items[i], tid))
            return true;
    return false;
}

void pc_log(const struct pc_context *context, enum pcollect_log_level level, const char *format,
            ...)
{
    struct pcollect_error text;
    va_list args;
    if (!context->options.on_log)
        return;
    va_start(args, format);
    pc_vfail(&text, 0, format, args);
    va_end(args);
    context->options.on_log(context->options.context, level, text.message);
}
