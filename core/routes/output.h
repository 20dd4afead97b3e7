/* One output: a format's instance with its host table and stream. It keeps nothing of the settings,
 * so that it can outlive them in a reload. */
#ifndef CORE_ROUTES_OUTPUT_H
#define CORE_ROUTES_OUTPUT_H

#include "core/plugin/registry.h"
#include "core/routes/stream.h"
#include "lib/statistics/sums.h"

struct pc_output {
    struct pc_arena arena;
    const char *section, *signature;
    struct pcollect_output format;
    struct pc_host host;
    const char *path, *path_name; /* NULL without a stream */
    struct pc_file_policy policy;
    /* With `keep_last`, else NULL. The recorder is then its format, and it has no stream. */
    const struct pc_recorder_settings *recorder;

    void *state;
    struct pc_sums sums;
    struct pc_stream stream;
    struct pc_timer flush_timer;
    uint64_t last_delivery; /* in bytes, as a guess at the next */
    bool open, committed, ended;
    bool broken; /* it could not be set up, and gets nothing more */
    int failure; /* the format's first */
    bool failing;

    /* In a reload, until it is committed: the stream that writes where it is about to, or NULL. */
    struct pc_stream *goes_on_from;
    uint64_t left_ns;       /* when a reload removed it */
    struct pc_output *next; /* of those that are leaving */
};

/* Validates the keys. Free the output even after a failure. */
int pc_output_new(struct pc_output **made, struct pc_registry *registry,
                  const struct pc_output_settings *settings, const struct pcollect_output *format,
                  struct pcollect_error *error);
void pc_output_free(struct pc_output *output);

/* These messages do not name the output. `destination` comes closed, and stays so if the output
 * has none; close it even after a failure. */
int pc_output_check(struct pc_output *output, const struct pcollect_run *run,
                    struct pc_destination *destination, struct pcollect_error *error);
/* Looks up its path, if it has one, before it is opened. */
int pc_output_find(struct pc_output *output, struct pcollect_error *error);
/* `predecessor` is the output that a reload replaces with this one, or NULL. */
int pc_output_open(struct pc_output *output, const struct pc_output *predecessor,
                   struct pcollect_error *error);

/* Again after each reload. */
void pc_output_commit(struct pc_output *output, const struct pcollect_run *run);

void pc_output_counts(struct pc_output *output, const struct pcollect_counts *counts);
void pc_output_describe(struct pc_output *output, const struct pcollect_capture *capture);
void pc_output_records(struct pc_output *output, const struct pcollect_records *records);
bool pc_output_takes_data(const struct pc_output *output);
bool pc_output_is_dead(const struct pc_output *output);

/* Gives a stream its last data without waiting. With `closing`, no thread is started for that. */
void pc_output_end(struct pc_output *output, bool closing);
/* After that: true while closing would wait. */
bool pc_output_is_draining(struct pc_output *output, struct pc_patience patience);
/* Ends it too. Fails if anything was lost. */
int pc_output_close(struct pc_output *output, struct pc_patience patience,
                    struct pcollect_error *error);

#endif
