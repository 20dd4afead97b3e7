/* The labels of a cgroup, for series and samples alike. */
#ifndef LIB_CONTAINERS_LABELS_H
#define LIB_CONTAINERS_LABELS_H

#include "lib/containers/kubelet.h"

#include <limits.h>
#include <pcollect/readings.h>

enum pc_cgroup_label {
    PC_LABEL_UNIT,
    PC_LABEL_CONTAINER_ID,
    PC_LABEL_POD_UID,
    PC_LABEL_NAMESPACE, /* from here on, they are the kubelet's */
    PC_LABEL_POD,
    PC_LABEL_CONTAINER,
    PC_CGROUP_LABELS
};

#define PC_CGROUP_LABEL_NAMES "unit", "container_id", "pod_uid", "namespace", "pod", "container"

/* The items point into it, so it must not be copied. Their names are constants. */
struct pc_cgroup_labels {
    struct pcollect_label items[PC_CGROUP_LABELS]; /* those that it has, in the order above */
    size_t count;
    char values[PC_CGROUP_LABELS][NAME_MAX + 1]; /* "" for those that it lacks */
};

/* `path` is from the hierarchy's root, and need not exist any more. Returns false if names may
 * still come: a container's does just after it has started, and a pause container's never. Ask
 * again when pc_kubelet_refresh gives another number. */
bool pc_cgroup_labels(struct pc_kubelet *kubelet, const char *path,
                      struct pc_cgroup_labels *labels);

/* The value of the label of that name, or NULL. */
static inline const char *pc_label_among(const struct pcollect_label *labels, size_t count,
                                         const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].name, name) == 0)
            return labels[i].value;
    return NULL;
}

/* Takes one out. */
void pc_cgroup_labels_drop(struct pc_cgroup_labels *labels, enum pc_cgroup_label label);

#endif
