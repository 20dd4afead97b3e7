#include "lib/recording/writer/recorded_names.h"

#include "lib/base/clock.h"

#include <errno.h>
#include <stdlib.h>

/* A container's files can be reached only while it lives, and its maps are seen only when the
 * rings are drained. So while programs are being started, that is done more often. */
#define HURRIED_INTERVAL (20 * PC_MILLISECOND)
#define HURRY PC_SECOND

/* The engine drains after every dispatch, so this only has to wake it. */
static void keep_hurrying(void *context)
{
    struct pc_recorded_names *names = context;
    uint64_t now = pc_clock_ns(CLOCK_MONOTONIC);
    if (now < names->hurry_until_ns)
        names->host->hasten_timer(names->host, names->timer, now + HURRIED_INTERVAL);
}

static void hurry(struct pc_recorded_names *names)
{
    names->hurry_until_ns = pc_clock_ns(CLOCK_MONOTONIC) + HURRY;
    keep_hurrying(names);
}

int pc_recorded_names_open(struct pc_recorded_names *names, const struct pcollect_host *host,
                           bool rotates)
{
    *names = (struct pc_recorded_names){.host = host, .rotates = rotates};
    int result = host->find_namer(host, &names->namer);
    if (result == 0 && !names->namer)
        host->log(host, PCOLLECT_LOG_INFO,
                  "it will hold no names: the plugin `names` is not installed");
    if (!names->namer)
        return result;
    const char *path = host->option(host, "path");
    struct pc_naming_options options = {.in_thread = host->writer_threads,
                                        .repeats = rotates,
                                        .may_lag = !rotates && (!path || strcmp(path, "-") != 0)};
    names->timer = host->new_timer(host, keep_hurrying, names);
    names->naming = names->timer ? names->namer->open(&options) : NULL;
    return names->naming ? host->own_thread(host, names->namer->thread(names->naming)) : -ENOMEM;
}

void pc_recorded_names_close(struct pc_recorded_names *names)
{
    if (names->naming) {
        names->host->own_thread(names->host, NULL);
        names->namer->close(names->naming);
    }
    if (names->timer)
        names->host->free_timer(names->host, names->timer);
    pc_buffer_free(&names->taken);
    pc_buffer_free(&names->notes);
    pc_seen_clear(&names->seen);
    free(names->taken_ends.items);
}

void pc_recorded_names_describe(struct pc_recorded_names *names,
                                const struct pcollect_capture *capture)
{
    if (!names->naming)
        return;
    names->namer->describe(names->naming, capture);
    hurry(names);
}

void pc_recorded_names_feed(struct pc_recorded_names *names, const struct pcollect_records *records)
{
    if (names->naming && names->namer->feed(names->naming, records))
        hurry(names);
}

void pc_recorded_names_catch_up(struct pc_recorded_names *names)
{
    const char *problem = names->naming ? names->namer->catch_up(names->naming) : NULL;
    if (problem && !names->warned)
        names->host->log(names->host, PCOLLECT_LOG_WARNING,
                         "the recording lacks some names, which a report will look for in the "
                         "programs themselves: %s",
                         problem);
    names->warned |= problem != NULL;
}

void pc_recorded_names_take_all(struct pc_recorded_names *names)
{
    if (names->taken.failed)
        pc_buffer_free(&names->taken);
    names->taken.length = 0;
    if (names->naming)
        names->rounds = names->namer->take(names->naming, &names->taken);
}

/* Without memory for them, names are left out. */
static void fill_notes(struct pc_recorded_names *names, size_t from, uint64_t id)
{
    names->notes.length = 0;
    if (names->taken.length > from)
        pc_names_copy(&names->notes, names->taken.data + from, names->taken.length - from, id,
                      names->rotates ? &names->seen : NULL);
    if (names->notes.failed)
        pc_buffer_free(&names->notes);
}

void pc_recorded_names_take(struct pc_recorded_names *names, uint64_t id)
{
    if (!names->naming)
        return;
    size_t before = names->taken.length;
    names->rounds = names->namer->take(names->naming, &names->taken);
    fill_notes(names, before, id);
    if (names->taken.length > before &&
        (!names->rotates || PC_PUSH(&names->taken_ends,
                                    (struct pc_round_end){names->rounds, names->taken.length}) < 0))
        names->taken.length = before;
}

void pc_recorded_names_restate(struct pc_recorded_names *names, uint64_t id)
{
    pc_seen_clear(&names->seen);
    fill_notes(names, 0, id);
}

void pc_recorded_names_forget(struct pc_recorded_names *names, uint64_t round)
{
    struct pc_round_end *ends = names->taken_ends.items;
    size_t gone = 0;
    while (gone < names->taken_ends.count && ends[gone].round < round)
        gone++;
    if (!gone)
        return;
    size_t size = ends[gone - 1].end;
    memmove(names->taken.data, names->taken.data + size, names->taken.length -= size);
    names->taken_ends.count -= gone;
    for (size_t i = 0; i < names->taken_ends.count; i++)
        ends[i] = (struct pc_round_end){ends[i + gone].round, ends[i + gone].end - size};
}
