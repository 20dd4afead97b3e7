#include "core/plugin/descriptor.h"

#include "lib/base/error.h"
#include "lib/base/sized.h"

/* The sizes in ABI 1.0 end with these fields. */
#define SIZE_THROUGH(type, field) (offsetof(struct type, field) + sizeof(void *))

uint32_t pcollect_abi(void)
{
    return PCOLLECT_ABI;
}

static int check_size(const char *type, size_t size, size_t least, struct pcollect_error *error)
{
    if (size >= least)
        return 0;
    return pc_fail(error, -EINVAL, "its struct %s has size %zu; set size to sizeof(struct %s)",
                   type, size, type);
}

#define ADOPT(type, last_field, to, from, error)                                                   \
    (check_size(#type, (from)->size, SIZE_THROUGH(type, last_field), error)                        \
         ?: (pc_copy_sized(to, sizeof(struct type), from, (from)->size), 0))

static const char *broken_rule(const struct pc_plugin *plugin)
{
    const struct pcollect_plugin *descriptor = &plugin->descriptor;
    const struct pcollect_source *source = &plugin->source;
    if (!descriptor->name || !descriptor->name[0])
        return "it has no name";
    if (!descriptor->source && !descriptor->output && !descriptor->codec && !descriptor->way &&
        !descriptor->namer)
        return "it has neither a source nor an output";
    if (descriptor->source && !source->resolve && !source->resolve_unclaimed && !source->metrics)
        return "its source has no resolve function, and no metrics";
    if (!source->open != !(source->read || source->read_latched))
        return "its source needs both open and read (or read_latched), or neither";
    if (descriptor->output && (!plugin->output.format || !plugin->output.format[0]))
        return "its output names no format";
    if (descriptor->output && !plugin->output.counts && !plugin->output.records)
        return "its output takes neither counts nor records";
    if (descriptor->codec && !(plugin->codec.open && plugin->codec.decode && plugin->codec.close))
        return "its codec needs open, decode and close";
    return NULL;
}

int pc_descriptor_adopt(struct pc_plugin *plugin, const struct pcollect_plugin *descriptor,
                        struct pcollect_error *error)
{
    if (!descriptor)
        return pc_fail(error, -EINVAL, "its entry point returned no descriptor");
    if (descriptor->abi >> 16 != PCOLLECT_ABI_MAJOR)
        return pc_fail(
            error, -EINVAL,
            "it was built for plugin ABI %u.%u, and this pcollect has ABI %u.%u; rebuild "
            "it with this version's header",
            descriptor->abi >> 16, descriptor->abi & 0xffff, PCOLLECT_ABI_MAJOR,
            PCOLLECT_ABI_MINOR);
    int result = ADOPT(pcollect_plugin, codec, &plugin->descriptor, descriptor, error);
    if (result == 0 && descriptor->source)
        result = ADOPT(pcollect_source, close, &plugin->source, descriptor->source, error);
    if (result == 0 && descriptor->output)
        result = ADOPT(pcollect_output, close, &plugin->output, descriptor->output, error);
    if (result == 0 && descriptor->codec)
        result = ADOPT(pcollect_codec, close, &plugin->codec, descriptor->codec, error);
    const char *rule = result == 0 ? broken_rule(plugin) : NULL;
    return rule ? pc_fail(error, -EINVAL, "%s", rule) : result;
}
