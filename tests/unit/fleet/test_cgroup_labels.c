#include "lib/base/buffer.h"
#include "lib/containers/labels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "8f2d1c3e-5a47-4b09-9c61-0d7e2f3a4b5c"
#define SLICE "kubepods-burstable-pod8f2d1c3e_5a47_4b09_9c61_0d7e2f3a4b5c.slice"

static struct pc_kubelet kubelet = {.logs = "/dev/null"};

static void expect(const char *path, const char *expected)
{
    struct pc_buffer text = {0};
    struct pc_cgroup_labels labels;
    pc_cgroup_labels(&kubelet, path, &labels);
    for (size_t i = 0; i < labels.count; i++)
        pc_buffer_printf(&text, "%s%s=%s", i ? " " : "", labels.items[i].name,
                         labels.items[i].value);
    assert_string_equal(pc_buffer_string(&text), expected);
    pc_buffer_free(&text);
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
    expect("/k8s.slice/k8s-pods.slice/k8s-pods-" SLICE, "unit=k8s-pods-" SLICE " pod_uid=" UID);
    expect("/kubepods.slice/kubepods-burstable.slice/" SLICE "/cri-containerd-" ID ".scope",
           "unit=cri-containerd-" ID ".scope container_id=" ID " pod_uid=" UID);
    expect("/system.slice/containerd.service/" SLICE ":cri-containerd:" ID,
           "unit=containerd.service container_id=" ID " pod_uid=" UID);
}

static void names_of_pods(void **state)
{
    (void)state;
    pc_kubelet_take_link(&kubelet, "web-0_shop_nginx-main-" ID ".log",
                         "/var/log/pods/shop_web-0_" UID "/nginx-main/0.log");
    expect("/kubepods/pod" UID "/" ID "/below",
           "container_id=" ID " pod_uid=" UID " namespace=shop pod=web-0 container=nginx-main");
    expect("/kubepods.slice/" SLICE, "unit=" SLICE " pod_uid=" UID " namespace=shop pod=web-0");
    expect("/kubepods/pod" UID "/" OUTER_ID,
           "container_id=" OUTER_ID " pod_uid=" UID " namespace=shop pod=web-0");
    expect("/docker/" ID, "container_id=" ID);
    pc_kubelet_free(&kubelet);
}

static void a_link_that_has_gone_still_names_its_container(void **state)
{
    (void)state;
    pc_kubelet_take_link(&kubelet, "web-0_shop_nginx-main-" ID ".log", NULL);
    expect("/kubepods/pod" UID "/" ID,
           "container_id=" ID " pod_uid=" UID " namespace=shop pod=web-0 container=nginx-main");
    pc_kubelet_free(&kubelet);
}

static void a_link_whose_name_was_cut_short(void **state)
{
    char pod[201] = "", name[NAME_MAX + 1], target[512];
    (void)state;
    memset(pod, 'p', sizeof(pod) - 1);
    snprintf(name, sizeof(name), "%s_shop_app-%.41s.log", pod, ID);
    snprintf(target, sizeof(target), "/var/log/pods/shop_%s_" UID "/app/3.log", pod);
    assert_int_equal(strlen(name), NAME_MAX);
    pc_kubelet_take_link(&kubelet, name, target);
    assert_string_equal(pc_kubelet_container(&kubelet, ID)->pod, pod);
    pc_kubelet_free(&kubelet);
}

static void old_names_are_forgotten(void **state)
{
    enum { COUNT = 10 * PC_REMEMBERED_NAMES };
    char name[128], id[16];
    (void)state;
    assert_null(pc_kubelet_container(&kubelet, ID));
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof(name), "p_n_c-%012x%.52s.log", i, ID);
        pc_kubelet_take_link(&kubelet, name, NULL);
        pc_kubelet_refresh(&kubelet);
        snprintf(id, sizeof(id), "%012x",
                 i < PC_REMEMBERED_NAMES ? 0 : i - PC_REMEMBERED_NAMES + 1);
        assert_non_null(pc_kubelet_container(&kubelet, id));
        assert_in_range(kubelet.names.count, 1, 2 * PC_REMEMBERED_NAMES);
    }
    pc_kubelet_free(&kubelet);
}

static void look_alikes(void **state)
{
    (void)state;
    expect("/", "");
    expect("/batch/job7/_/.service", "");
    expect("/docker/" ID "0", "");
    expect("/x" ID, "");
    expect("/libpod_parent/" ID, "");
    expect("/a.slice/crio-" ID, "unit=a.slice");
    expect("/podman/pod/my-pod/pod1234", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(systemd_units),
        cmocka_unit_test(containers),
        cmocka_unit_test(pods),
        cmocka_unit_test(names_of_pods),
        cmocka_unit_test(a_link_that_has_gone_still_names_its_container),
        cmocka_unit_test(a_link_whose_name_was_cut_short),
        cmocka_unit_test(old_names_are_forgotten),
        cmocka_unit_test(look_alikes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
