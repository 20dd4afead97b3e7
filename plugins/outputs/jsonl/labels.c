#include "plugins/outputs/jsonl/labels.h"

#include "lib/base/escape.h"
#include "lib/containers/labels.h"

static void put_label(struct pc_buffer *text, const struct pcollect_label *label, size_t *count)
{
    pc_buffer_text(text, (*count)++ ? "," : ",\"labels\":{");
    pc_escape_json(text, label->name);
    pc_buffer_char(text, ':');
    pc_escape_json(text, label->value);
}

void pc_put_labels_member(struct pc_buffer *text, const struct pcollect_label *configured,
                          size_t configured_count, const struct pcollect_label *own,
                          size_t own_count)
{
    size_t count = 0;
    for (size_t i = 0; i < configured_count; i++)
        put_label(text, &configured[i], &count);
    for (size_t i = 0; i < own_count; i++)
        if (!pc_label_among(configured, configured_count, own[i].name))
            put_label(text, &own[i], &count);
    if (count)
        pc_buffer_char(text, '}');
}

const struct pc_buffer *pc_sample_labels_of(struct pc_sample_labels *labels,
                                            const struct pcollect_capture *capture,
                                            const struct pc_cgroup_path *cgroup)
{
    if (!cgroup)
        return NULL;
    uintptr_t address = (uintptr_t)cgroup;
    struct pc_cached_labels *cached =
        &labels->cached[pc_hash(&address, sizeof(address)) % PC_CACHED_SAMPLE_LABELS];
    if (cached->cgroup != cgroup ||
        (!cached->complete && cached->revision != labels->kubelet.revision)) {
        struct pc_cgroup_labels own;
        cached->complete = pc_cgroup_labels(&labels->kubelet, cgroup->text, &own);
        cached->revision = labels->kubelet.revision;
        cached->member.length = 0;
        cached->member.failed = false;
        if (own.values[PC_LABEL_CONTAINER_ID][0] || own.values[PC_LABEL_POD_UID][0])
            pc_put_labels_member(&cached->member, capture->labels, capture->label_count, own.items,
                                 own.count);
        cached->cgroup = cached->member.failed ? NULL : cgroup;
    }
    return cached->member.length || cached->member.failed ? &cached->member : NULL;
}

void pc_sample_labels_forget(struct pc_sample_labels *labels)
{
    for (size_t i = 0; i < PC_CACHED_SAMPLE_LABELS; i++) {
        pc_buffer_free(&labels->cached[i].member);
        labels->cached[i].cgroup = NULL;
    }
}

void pc_sample_labels_free(struct pc_sample_labels *labels)
{
    pc_sample_labels_forget(labels);
    pc_kubelet_free(&labels->kubelet);
}
