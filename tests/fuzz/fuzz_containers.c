/* The input's lines are the name of a kubelet's link, that link's target, and a cgroup's path. */
#include "lib/containers/labels.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pc_kubelet kubelet = {.logs = "/dev/null"};
    struct pc_cgroup_labels labels;
    char *text = fuzz_text(data, size), *path = text;
    const char *name = strsep(&path, "\n"), *target = strsep(&path, "\n");
    pc_kubelet_take_link(&kubelet, name, target);
    bool complete = pc_cgroup_labels(&kubelet, path ? strsep(&path, "\n") : "/", &labels);
    for (size_t i = 0; i < labels.count; i++)
        REQUIRE(labels.items[i].value[0]);
    REQUIRE(complete || !labels.values[PC_LABEL_CONTAINER][0]);
    REQUIRE(!labels.values[PC_LABEL_POD][0] == !labels.values[PC_LABEL_NAMESPACE][0]);
    pc_kubelet_free(&kubelet);
    free(text);
    return 0;
}
