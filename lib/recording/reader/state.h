/* What the reader's files share. */
#ifndef LIB_RECORDING_READER_STATE_H
#define LIB_RECORDING_READER_STATE_H

#include "lib/recording/reader/description.h"
#include "lib/recording/reader/reader.h"
#include "lib/recording/reader/simpleperf.h"

/* A buffer whose unread bytes are those from `start` to `end`. */
struct pc_window {
    char *data;
    size_t start, end;
};

struct pc_reader {
    struct pcollect_reader_state state;
    struct pc_description description;
    const char *name;
    int fd;
    bool owns_fd;
    bool swapped; /* the file has the other byte order */
    char damage[160];

    struct pc_window input;
    uint64_t offset;    /* in the file, of input.end */
    uint64_t remaining; /* of the records, in the file; UINT64_MAX if they run to its end */
    bool exhausted;     /* no more can be read */
    bool stopped;       /* nothing more is to be taken from the input */

    struct pc_codec_finder finder;
    const struct pcollect_codec *codec; /* NULL until one is needed */
    void *codec_state;
    struct pc_window plain; /* decompressed */
    const void *packed;     /* the rest of a compressed record in the input */
    size_t packed_size;
    bool unpacking;

    struct pc_simpleperf simpleperf;
    struct pc_buffer last_loss; /* a record that is made up at the end */

    struct pcollect_records first; /* read while opening, and not yet handed out */
};

static inline struct pc_bytes pc_reader_bytes(const struct pc_reader *reader, const char *data,
                                              size_t size)
{
    return (struct pc_bytes){data, size, false, reader->swapped};
}

/* Keeps the first reason why the recording is incomplete. */
void pc_reader_note_damage(struct pc_reader *reader, const char *format, ...) PCOLLECT_PRINTF(2, 3);
/* Takes the result of adding to the description: damage is noted, and other failures returned. */
int pc_reader_check(struct pc_reader *reader, int result, const char *what,
                    struct pcollect_error *error);

/* Reads the description of perf's file layout, and leaves the descriptor at its records. */
int pc_read_file_layout(struct pc_reader *reader, struct pcollect_error *error);

/* Reads until the input has `size` bytes. Returns 1, 0 if the file ends first, or a failure. */
int pc_reader_need(struct pc_reader *reader, size_t size, struct pcollect_error *error);
/* Returns 1 with the next run of records, 0 at the end, or a failure. */
int pc_reader_advance(struct pc_reader *reader, struct pcollect_records *records,
                      struct pcollect_error *error);

#endif
