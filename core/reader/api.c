/* The public functions for reading a recording. lib/recording does the reading. What is left for
 * the core is to find the codec, which is in the perf output's plugin so that the core needs no
 * zstd. */
#include "core/plugin/descriptor.h"
#include "core/plugin/loader.h"
#include "lib/base/error.h"
#include "lib/base/sized.h"
#include "lib/recording/notes.h"
#include "lib/recording/reader/reader.h"
#include "lib/recording/record.h"

#include <stdlib.h>

struct pcollect_reader {
    struct pc_reader *file;
    char *plugin_directory;
    struct pc_plugin plugin; /* the host's plugin that has a codec, or the perf output's */
};

static int take_options(struct pcollect_reader *reader, const struct pcollect_options *options,
                        struct pcollect_error *error)
{
    struct pcollect_options known = {0};
    if (options)
        pc_copy_sized(&known, sizeof known, options, options->size);
    if (known.plugin_directory && !(reader->plugin_directory = strdup(known.plugin_directory)))
        return pc_no_memory(error);
    int result = 0;
    for (size_t i = 0; known.plugins && known.plugins[i]; i++)
        if (result == 0 && !reader->plugin.codec.decode)
            result = pc_descriptor_adopt(&reader->plugin, known.plugins[i], error);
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

static int find_codec(void *context, const struct pcollect_codec **found,
                      struct pcollect_error *error)
{
    struct pcollect_reader *reader = context;
    const struct pcollect_codec *codec = &reader->plugin.codec;
    struct pc_library_folder folder = {reader->plugin_directory, "outputs", &reader->plugin,
                                       is_perf, take_library};
    int result = codec->decode ? 0 : pc_library_open_folder(&folder, error);
    if (result < 0)
        return result;
    if (!codec->open || !codec->decode || !codec->close)
        return pc_fail(error, -ENODEV,
                       "it is compressed, and the perf output plugin, which has zstd, is missing");
    *found = codec;
    return 0;
}

int pcollect_reader_open(struct pcollect_reader **reader, const char *path,
                         const struct pcollect_options *options, struct pcollect_error *error)
{
    struct pcollect_reader *made = calloc(1, sizeof *made);
    *reader = NULL;
    if (!made)
        return pc_no_memory(error);
    struct pc_codec_finder finder = {find_codec, made};
    int result =
        take_options(made, options, error) ?: pc_reader_open(&made->file, path, finder, error);
    if (result < 0) {
        pcollect_reader_free(made);
        return result;
    }
    *reader = made;
    return 0;
}

int pcollect_reader_next(struct pcollect_reader *reader, struct pcollect_records *records,
                         struct pcollect_error *error)
{
    return pc_reader_next(reader->file, records, error);
}

void pcollect_reader_free(struct pcollect_reader *reader)
{
    if (!reader)
        return;
    pc_reader_free(reader->file); /* first, because it calls into the plugin */
    pc_library_close(&reader->plugin.library);
    free(reader->plugin_directory);
    free(reader);
}

const struct pcollect_capture *pcollect_reader_capture(const struct pcollect_reader *reader)
{
    return pc_reader_capture(reader->file);
}

const struct pcollect_reader_state *pcollect_reader_state(const struct pcollect_reader *reader)
{
    return pc_reader_state(reader->file);
}

int pcollect_records_next_sample(const struct pcollect_records *records, size_t *offset,
                                 struct pcollect_sample *sample)
{
    const struct perf_event_header *record;
    while ((record = pc_record_next(records, offset)))
        if (record->type == PERF_RECORD_SAMPLE)
            return pc_sample_decode(records->capture, record, sample) ?: 1;
    return 0;
}

int pcollect_records_next_note(const struct pcollect_records *records, size_t *offset,
                               struct pcollect_note *note)
{
    const struct perf_event_header *record;
    int result = 0;
    while (result == 0 && (record = pc_record_next(records, offset)))
        result = pc_is_note(record) ? pc_note_decode(records->capture, record, note) : 0;
    return result;
}
