/* Samples as JSON objects, with their tracepoint fields decoded. */
#ifndef LIB_RECORDING_SAMPLE_JSON_H
#define LIB_RECORDING_SAMPLE_JSON_H

#include "lib/base/buffer.h"
#include "lib/recording/tally.h"
#include "lib/recording/tracefmt.h"

/* Each event's constant text. A zeroed one is ready, and freeing it makes it ready again. */
struct pc_sample_json {
    const struct pcollect_capture *capture;
    uint64_t revision;
    PC_VECTOR(const struct pc_json_event *) events;
    struct pc_arena arena;
};

/* Appends the object without its closing brace, so that the caller can add to it. `wall_shift` is a
 * ledger's. `labels` is NULL, or a member in place of the capture's. If memory runs out,
 * out->failed is set. */
void pc_sample_json_open(struct pc_sample_json *json, struct pc_buffer *out,
                         const struct pcollect_capture *capture,
                         const struct pcollect_sample *sample, const struct pc_share *share,
                         uint64_t wall_shift, const struct pc_buffer *labels);
void pc_sample_json_free(struct pc_sample_json *json);

/* That of the tally's latest sample, if it is known. */
static inline void pc_put_cgroup_member(struct pc_buffer *out, const struct pc_tally *tally)
{
    if (tally->cgroup)
        pc_buffer_append(out, tally->cgroup->json, tally->cgroup->json_length);
}

/* Appends "start", "end", "group" and "reason", with no comma before or after. An end of 0 is null.
 */
void pc_put_gap_members(struct pc_buffer *out, uint64_t start_date_ns, uint64_t end_date_ns,
                        const char *group, const char *reason);

/* Addresses are hexadecimal, and for JSON `quoted`: its readers round large numbers. */
void pc_put_address(struct pc_buffer *out, uint64_t address, bool quoted);
/* A tracepoint's number, or its array of them in brackets. */
void pc_put_trace_numbers(struct pc_buffer *out, const struct pc_trace_field *field,
                          const struct pc_trace_value *value, bool quoted);

#endif
