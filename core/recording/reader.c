/* The reader's public face, and telling a recording from other files. */
#include "core/recording/reading.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/recording/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_HEADER_SIZE = 16 };

void pc_reader_blame(struct pcollect_reader *reader, const char *format, ...)
{
    va_list args;
    if (reader->state.damage)
        return;
    va_start(args, format);
    vsnprintf(reader->damage, sizeof reader->damage, format, args);
    va_end(args);
    reader->state.damage = reader->damage;
}

int pc_reader_check(struct pcollect_reader *reader, int result, const char *what,
                    struct pcollect_error *error)
{
    if (result == -EBADMSG)
        pc_reader_blame(reader, "there is damage in its %s", what);
    else if (result == -E2BIG)
        return pc_fail(error, result,
                       "%s: its %s is past the limits of %d events, %d ids and %d MiB",
                       reader->name, what, PC_MOST_RECORDED_EVENTS, PC_MOST_RECORDED_IDS,
                       PC_LARGEST_SECTION >> 20);
    else if (result == -ELOOP)
        return pc_fail(
            error, -E2BIG,
            "%s: its events and ids, times the changes to them, are past the limit of %d",
            reader->name, PC_MOST_SETTLING_WORK);
    else if (result == -ENOTSUP)
        return pc_fail(error, result, "%s needs a later version of pcollect", reader->name);
    else if (result < 0)
        return pc_fail_system(error, result, "cannot read %s", reader->name);
    return 0;
}

static int open_file(struct pcollect_reader *reader, const char *path, struct pcollect_error *error)
{
    struct stat status;
    reader->owns_fd = strcmp(path, "-") != 0;
    reader->name =
        reader->owns_fd ? pc_arena_strdup(&reader->description.arena, path) : "standard input";
    if (!reader->name)
        return pc_no_memory(error);
    reader->fd = reader->owns_fd ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC) : STDIN_FILENO;
    if (reader->fd < 0 || fstat(reader->fd, &status) < 0)
        return pc_fail_system(error, -errno, "cannot read %s", reader->name);
    if (S_ISREG(status.st_mode)) {
        reader->state.bytes_total = (uint64_t)status.st_size;
        /* Only a recording with a clock anchor knows better. */
        reader->description.capture.wall_ns = (uint64_t)status.st_mtime * PC_SECOND;
    }
    return 0;
}

static int read_header(struct pcollect_reader *reader, struct pcollect_error *error)
{
    int result = pc_reader_need(reader, PIPE_HEADER_SIZE, error);
    if (result < 0)
        return result;
    struct pc_bytes header = {reader->input.data, reader->input.end, false};
    uint64_t magic = pc_take_u64(&header), size = pc_take_u64(&header);
    if (magic == __builtin_bswap64(PC_FILE_MAGIC))
        return pc_fail(
            error, -ENOTSUP,
            "%s was recorded on a machine of the other byte order; read it on one of those",
            reader->name);
    if (magic != PC_FILE_MAGIC || header.overrun)
        return pc_fail(error, -EBADMSG, "%s is not a recording: %s", reader->name,
                       !reader->input.end       ? "it is empty"
                       : magic == PC_FILE_MAGIC ? "it is cut off within its header"
                                                : "it does not start as perf.data does");
    if (size != PIPE_HEADER_SIZE)
        return pc_read_file_layout(reader, error);
    reader->input.start = PIPE_HEADER_SIZE;
    return 0;
}

static int advance(struct pcollect_reader *reader, struct pcollect_records *records,
                   struct pcollect_error *error)
{
    int found = pc_reader_advance(reader, records, error);
    int result = pc_description_settle(&reader->description);
    records->capture = &reader->description.capture;
    if (found < 0 || result < 0)
        return found < 0 ? found : pc_reader_check(reader, result, "description", error);
    if (found && !records->capture->event_count) {
        pc_reader_blame(reader, "it does not say what its events are");
        reader->over = true;
        reader->unpacking = false;
        reader->plain.start = reader->plain.end;
        return 0;
    }
    return found;
}

/* A pipe's description ends where its records start, so the first of those are read too. */
int pcollect_reader_open(struct pcollect_reader **reader, const char *path,
                         const struct pcollect_options *options, struct pcollect_error *error)
{
    struct pcollect_reader *made = calloc(1, sizeof *made);
    struct pcollect_records first;
    *reader = NULL;
    if (!made)
        return pc_no_memory(error);
    made->fd = -1;
    made->remaining = UINT64_MAX;
    int result = pc_decompressor_init(&made->decompressor, &made->description.arena, options, error)
                     ?: open_file(made, path, error) ?: read_header(made, error) ?: advance(made, &first, error);
    if (result < 0) {
        pcollect_reader_free(made);
        return result;
    }
    if (result)
        made->first = first;
    *reader = made;
    return 0;
}

int pcollect_reader_next(struct pcollect_reader *reader, struct pcollect_records *records,
                         struct pcollect_error *error)
{
    if (!reader->first.size)
        return advance(reader, records, error);
    *records = reader->first;
    reader->first.size = 0;
    return 1;
}

void pcollect_reader_free(struct pcollect_reader *reader)
{
    if (!reader)
        return;
    if (reader->owns_fd && reader->fd >= 0)
        close(reader->fd);
    pc_decompressor_close(&reader->decompressor);
    pc_description_free(&reader->description);
    free(reader->input.data);
    free(reader->plain.data);
    free(reader);
}

const struct pcollect_capture *pcollect_reader_capture(const struct pcollect_reader *reader)
{
    return &reader->description.capture;
}

const struct pcollect_reader_state *pcollect_reader_state(const struct pcollect_reader *reader)
{
    return &reader->state;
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
