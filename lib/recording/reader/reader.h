/* Reads perf.data, in perf's file layout or its pipe layout. These behave as the pcollect_reader
 * functions of the public header, which call them. */
#ifndef LIB_RECORDING_READER_READER_H
#define LIB_RECORDING_READER_READER_H

#include <pcollect/plugin.h>
#include <pcollect/recording.h>

struct pc_reader;

/* `find` is called when the first compressed record is met. It gives a codec that has all of its
 * functions and outlasts the reader, or fails with a message. */
struct pc_codec_finder {
    int (*find)(void *context, const struct pcollect_codec **codec, struct pcollect_error *error);
    void *context;
};

int pc_reader_open(struct pc_reader **reader, const char *path, struct pc_codec_finder finder,
                   struct pcollect_error *error);
int pc_reader_next(struct pc_reader *reader, struct pcollect_records *records,
                   struct pcollect_error *error);
void pc_reader_free(struct pc_reader *reader);

const struct pcollect_capture *pc_reader_capture(const struct pc_reader *reader);
const struct pcollect_reader_state *pc_reader_state(const struct pc_reader *reader);

#endif
