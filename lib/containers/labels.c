#include "lib/containers/labels.h"

#include "lib/containers/path.h"

#include <stdio.h>

static void set_part(struct pc_cgroup_labels *labels, enum pc_cgroup_label label,
                     struct pc_path_part part)
{
    snprintf(labels->values[label], sizeof(labels->values[label]), "%.*s", (int)part.length,
             part.start ?: "");
}

static void set_text(struct pc_cgroup_labels *labels, enum pc_cgroup_label label, const char *text)
{
    set_part(labels, label, (struct pc_path_part){text, strlen(text)});
}

static void list_items(struct pc_cgroup_labels *labels)
{
    static const char *const names[PC_CGROUP_LABELS] = {PC_CGROUP_LABEL_NAMES};
    labels->count = 0;
    for (size_t i = 0; i < PC_CGROUP_LABELS; i++)
        if (labels->values[i][0])
            labels->items[labels->count++] = (struct pcollect_label){names[i], labels->values[i]};
}

bool pc_cgroup_labels(struct pc_kubelet *kubelet, const char *path, struct pc_cgroup_labels *labels)
{
    struct pc_cgroup_owner owner = pc_cgroup_owner_of(path);
    char *uid = labels->values[PC_LABEL_POD_UID];
    set_part(labels, PC_LABEL_UNIT, owner.unit);
    set_part(labels, PC_LABEL_CONTAINER_ID, owner.container_id);
    set_part(labels, PC_LABEL_POD_UID, owner.pod_uid);
    for (char *at = uid; (at = strchr(at, '_'));)
        *at = '-';

    const struct pc_kubelet_name *name =
        owner.container_in_pod
            ? pc_kubelet_container(kubelet, labels->values[PC_LABEL_CONTAINER_ID])
            : NULL;
    bool lacks_container = owner.container_in_pod && !name;
    if (!name && uid[0])
        name = pc_kubelet_pod(kubelet, uid);
    set_text(labels, PC_LABEL_NAMESPACE, name ? name->space : "");
    set_text(labels, PC_LABEL_POD, name ? name->pod : "");
    set_text(labels, PC_LABEL_CONTAINER, name ? name->container : "");
    list_items(labels);
    return !uid[0] || (name && !lacks_container);
}

void pc_cgroup_labels_drop(struct pc_cgroup_labels *labels, enum pc_cgroup_label label)
{
    labels->values[label][0] = '\0';
    list_items(labels);
}
