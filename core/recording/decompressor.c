/* Finding the codec, which is in the perf output's plugin so that the core needs no zstd. */
#include "core/plugin/descriptor.h"
#include "core/plugin/loader.h"
#include "core/recording/reading.h"
#include "lib/base/error.h"
#include "lib/base/sized.h"

int pc_decompressor_init(struct pc_decompressor *decompressor, struct pc_arena *arena,
                         const struct pcollect_options *options, struct pcollect_error *error)
{
    struct pcollect_options known = {0};
    if (options)
        pc_copy_sized(&known, sizeof known, options, options->size);
    if (known.plugin_directory &&
        !(decompressor->plugin_directory = pc_arena_strdup(arena, known.plugin_directory)))
        return pc_no_memory(error);
    int result = 0;
    for (size_t i = 0; known.plugins && known.plugins[i]; i++)
        if (result == 0 && !decompressor->plugin.codec.decode)
            result = pc_descriptor_adopt(&decompressor->plugin, known.plugins[i], error);
    return result;
}

static bool is_perf(void *context, const char *name)
{
    (void)context;
    return strcmp(name, "perf") == 0;
}

static int take_library(void *context, struct pc_library *library, struct pcollect_error *error)
{
    struct pc_plugin *plugin = context;
    plugin->library = *library;
    return pc_descriptor_adopt(plugin, library->descriptor, error);
}

int pc_decompressor_open(struct pc_decompressor *decompressor, struct pcollect_error *error)
{
    const struct pcollect_codec *codec = &decompressor->plugin.codec;
    struct pc_library_folder folder = {decompressor->plugin_directory, "outputs",
                                       &decompressor->plugin, is_perf, take_library};
    int result = codec->decode ? 0 : pc_library_open_folder(&folder, error);
    if (result < 0)
        return result;
    if (!codec->open || !codec->decode || !codec->close)
        return pc_fail(error, -ENODEV,
                       "it is compressed, and the perf output plugin, which has zstd, is missing");
    result = codec->open(&decompressor->state);
    return result < 0 ? pc_fail_system(error, result, "cannot decompress it") : 0;
}

void pc_decompressor_close(struct pc_decompressor *decompressor)
{
    if (decompressor->state)
        decompressor->plugin.codec.close(decompressor->state);
    pc_library_close(&decompressor->plugin.library);
}
