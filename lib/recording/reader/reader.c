/* Opening a recording, and telling it from other files. */
#include "lib/recording/reader/reader.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/recording/reader/byte_order.h"
#include "lib/recording/reader/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_HEADER_SIZE = 16 };

void pc_reader_note_damage(struct pc_reader *reader, const char *format, ...)
{
    va_list args;
    if (reader->state.damage)
        return;
    va_start(args, format);
    vsnprintf(reader->damage, sizeof reader->damage, format, args);
    va_end(args);
    reader->state.damage = reader->damage;
}

int pc_reader_check(struct pc_reader *reader, int result, const char *what,
                    struct pcollect_error *error)
{
    if (result == -EBADMSG)
        pc_reader_note_damage(reader, "there is damage in its %s", what);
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

static int open_file(struct pc_reader *reader, const char *path, struct pcollect_error *error)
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
        /* The recording's clock anchor replaces this, if it has one. */
        reader->description.capture.wall_ns = (uint64_t)status.st_mtime * PC_SECOND;
    }
    return 0;
}

static int read_header(struct pc_reader *reader, struct pcollect_error *error)
{
    int result = pc_reader_need(reader, PIPE_HEADER_SIZE, error);
    if (result < 0)
        return result;
    struct pc_bytes header = pc_reader_bytes(reader, reader->input.data, reader->input.end);
    uint64_t magic = pc_take_u64(&header), size = pc_take_u64(&header);
    /* Before perf 3.3 the magic was text, so only the header's size tells the byte order. */
    bool old = memcmp(&magic, "PERFFILE", sizeof magic) == 0;
    reader->swapped = old ? size > UINT32_MAX : magic == __builtin_bswap64(PC_FILE_MAGIC);
    if (old || reader->swapped)
        magic = PC_FILE_MAGIC;
    if (reader->swapped)
        size = __builtin_bswap64(size);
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

static int give_last_loss(struct pc_reader *reader, struct pcollect_records *records,
                          struct pcollect_error *error)
{
    if (!reader->simpleperf.dropped || !records->capture->event_count)
        return 0;
    pc_simpleperf_put_loss(&reader->simpleperf, records->capture, &reader->last_loss);
    reader->simpleperf.dropped = 0;
    records->data = reader->last_loss.data;
    records->size = reader->last_loss.length;
    return reader->last_loss.failed ? pc_no_memory(error) : 1;
}

static int advance(struct pc_reader *reader, struct pcollect_records *records,
                   struct pcollect_error *error)
{
    int found = pc_reader_advance(reader, records, error);
    int result = pc_description_settle(&reader->description);
    records->capture = &reader->description.capture;
    if (found < 0 || result < 0)
        return found < 0 ? found : pc_reader_check(reader, result, "description", error);
    if (found && !records->capture->event_count) {
        pc_reader_note_damage(reader, "it does not say what its events are");
        reader->stopped = true;
        reader->unpacking = false;
        reader->plain.start = reader->plain.end;
        return 0;
    }
    if (found && reader->swapped &&
        pc_swap_records(&reader->description, (char *)records->data, records->size) < 0)
        return pc_no_memory(error);
    return found ?: give_last_loss(reader, records, error);
}

/* A pipe's description ends where its records start, so the first of those are read too. */
int pc_reader_open(struct pc_reader **reader, const char *path, struct pc_codec_finder finder,
                   struct pcollect_error *error)
{
    struct pc_reader *made = calloc(1, sizeof *made);
    struct pcollect_records first;
    *reader = NULL;
    if (!made)
        return pc_no_memory(error);
    made->fd = -1;
    made->remaining = UINT64_MAX;
    made->finder = finder;
    int result = open_file(made, path, error) ?: read_header(made, error) ?: advance(made, &first, error);
    if (result < 0) {
        pc_reader_free(made);
        return result;
    }
    if (result)
        made->first = first;
    *reader = made;
    return 0;
}

int pc_reader_next(struct pc_reader *reader, struct pcollect_records *records,
                   struct pcollect_error *error)
{
    if (!reader->first.size)
        return advance(reader, records, error);
    *records = reader->first;
    reader->first.size = 0;
    return 1;
}

void pc_reader_free(struct pc_reader *reader)
{
    if (!reader)
        return;
    if (reader->owns_fd && reader->fd >= 0)
        close(reader->fd);
    if (reader->codec_state)
        reader->codec->close(reader->codec_state);
    pc_description_free(&reader->description);
    pc_buffer_free(&reader->simpleperf.pieces);
    pc_buffer_free(&reader->last_loss);
    free(reader->input.data);
    free(reader->plain.data);
    free(reader);
}

const struct pcollect_capture *pc_reader_capture(const struct pc_reader *reader)
{
    return &reader->description.capture;
}

const struct pcollect_reader_state *pc_reader_state(const struct pc_reader *reader)
{
    return &reader->state;
}
