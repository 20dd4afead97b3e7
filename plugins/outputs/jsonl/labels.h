/* The member "labels": those of [labels], and those of a cgroup. */
#ifndef PLUGINS_OUTPUTS_JSONL_LABELS_H
#define PLUGINS_OUTPUTS_JSONL_LABELS_H

#include "lib/base/buffer.h"
#include "lib/containers/kubelet.h"
#include "lib/recording/cgroup_paths.h"

#include <pcollect/recording.h>

enum { PC_CACHED_SAMPLE_LABELS = 128 };

/* For samples. A zeroed one is ready. */
struct pc_sample_labels {
    struct pc_kubelet kubelet;
    struct pc_cached_labels {
        const struct pc_cgroup_path *cgroup;
        bool complete;
        uint64_t revision; /* of the kubelet's names */
        struct pc_buffer member;
    } cached[PC_CACHED_SAMPLE_LABELS];
};

/* Appends the member, with a comma before it, unless there are no labels. Of two with one name, the
 * config's stays. */
void pc_put_labels_member(struct pc_buffer *text, const struct pcollect_label *configured,
                          size_t configured_count, const struct pcollect_label *own,
                          size_t own_count);

/* The member for a sample. NULL unless the cgroup, which may be NULL, is in a container or a pod.
 */
const struct pc_buffer *pc_sample_labels_of(struct pc_sample_labels *labels,
                                            const struct pcollect_capture *capture,
                                            const struct pc_cgroup_path *cgroup);
/* When the capture changes. */
void pc_sample_labels_forget(struct pc_sample_labels *labels);
void pc_sample_labels_free(struct pc_sample_labels *labels);

#endif
