#include "lib/base/buffer.h"
#include "lib/containers/labels.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "8f2d1c3e-5a47-4b09-9c61-0d7e2f3a4b5c"
#define SLICE "kubepods-burstable-pod8f2d1c3e_5a47_4b09_9c61_0d7e2f3a4b5c.slice"

static void expect(const char *path, const char *expected)
{
    struct pc_kubelet kubelet = {.logs = "/dev/null"};
    struct pc_buffer text = {0};
    struct pc_cgroup_labels labels;
    pc_cgroup_labels(&kubelet, path, &labels);
    for (size_t i = 0; i < labels.count; i++)
        pc_buffer_printf(&text, "%s%s=%s", i ? " " : "", labels.items[i].name,
                         labels.items[i].value);
    assert_string_equal(pc_buffer_string(&text), expected);
    pc_buffer_free(&text);
    pc_kubelet_free(&kubelet);
}

static void systemd_units(void **state)
{
    (void)state;
    expect("/system.slice", "unit=system.slice");
    expect("/system.slice/nginx.service", "unit=nginx.service");
    expect("/system.slice/systemd-udevd.service/udev", "unit=systemd-udevd.service");
    expect("/system.slice/_cpu.service", "unit=cpu.service");
    expect("/user.slice/user-1000.slice/user@1000.service/app.slice/a\\x2db.scope",
           "unit=a\\x2db.scope");
}

static void containers(void **state)
{
    (void)state;
    expect("/docker/" ID, "container_id=" ID);
    expect("/system.slice/docker-" ID ".scope", "unit=docker-" ID ".scope container_id=" ID);
    expect("/libpod_parent/libpod-" ID, "container_id=" ID);
    expect("/machine.slice/libpod-" ID ".scope/container",
           "unit=libpod-" ID ".scope container_id=" ID);
    expect("/machine.slice/libpod-conmon-" ID ".scope", "unit=libpod-conmon-" ID ".scope");
    expect("/docker/" OUTER_ID "/docker/" ID, "container_id=" ID);
}

static void pods(void **state)
{
    (void)state;
    expect("/kubepods/pod" UID, "pod_uid=" UID);
    expect("/kubepods/burstable/pod" UID "/" ID, "container_id=" ID " pod_uid=" UID);
    expect("/kubepods/pod" UID "/crio-" ID, "container_id=" ID " pod_uid=" UID);
    expect("/kubepods/pod" UID "/crio-conmon-" ID, "pod_uid=" UID);
    expect("/kubepods/pod0123456789abcdef0123456789abcdef",
           "pod_uid=0123456789abcdef0123456789abcdef");
    expect("/kubepods.slice/" SLICE, "unit=" SLICE " pod_uid=" UID);
    expect("/kubepods.slice/kubepods-burstable.slice/" SLICE "/cri-containerd-" ID ".scope",
           "unit=cri-containerd-" ID ".scope container_id=" ID " pod_uid=" UID);
    expect("/system.slice/containerd.service/" SLICE ":cri-containerd:" ID,
           "unit=containerd.service container_id=" ID " pod_uid=" UID);
}

static void look_alikes(void **state)
{
    (void)state;
    expect("/", "");
    expect("/batch/job7/_/.service", "");
    expect("/docker/" ID "0", "");
    expect("/x" ID, "");
    expect("/podman/pod/my-pod/pod1234", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(systemd_units),
                                       cmocka_unit_test(containers), cmocka_unit_test(pods),
                                       cmocka_unit_test(look_alikes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
