/* The kernel filter that a choice of ftrace functions becomes. */
#include "plugins/ftrace/selection.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { MANY = 1000 };

static int fail_test(const struct pcollect_host *host, int code, const char *format, ...)
{
    (void)host;
    fail_msg("%s", format);
    return code;
}

static int list_functions(void **state)
{
    FILE *file = tmpfile();
    fputs("vfs_read\nvfs_write\nvfs_open\nvfs_open\n__ia32_sys_open\n__x64_sys_open\n"
          "sys_ni_syscall\next4_sync [ext4]\n",
          file);
    for (int i = 0; i < MANY; i++)
        fprintf(file, "net_function_%d\n", i);
    rewind(file);
    *state = calloc(1, sizeof(struct pc_functions));
    int result = pc_functions_read(*state, dup(fileno(file)), PC_LIST_FTRACE);
    fclose(file);
    return result;
}

static int free_functions(void **state)
{
    pc_functions_free(*state);
    free(*state);
    return 0;
}

static char *select_functions(void **state, const char *filter, const char *functions)
{
    const struct pcollect_host host = {.fail = fail_test};
    struct pcollect_spec spec = {.filter = filter, .functions = functions};
    struct pc_buffer text = {0};
    assert_int_equal(pc_ftrace_select(&host, *state, &spec, &text), 0);
    return text.data;
}

static void the_kernels_lists_come_to_the_chosen_set(void **state)
{
    static const char *const cases[][3] = {
        {"ip == vfs_write", "vfs_write vfs_read", "ip == vfs_write"},
        {"ip == 'vfs_read' || ip ~ \"vfs_w*\"", NULL, "ip == vfs_read vfs_w*"},
        {"ip == vfs_* && ip == *_open", NULL, "ip == vfs_open"},
        {"!(ip == vfs_read, vfs_open)", "vfs_*", "ip == vfs_write"},
        {"ip != vfs_read || ip != vfs_write", NULL, "ip == vfs_read vfs_write *"},
        {"ip != vfs_read", NULL, "ip == * || ip != vfs_read"},
        {NULL, "!net_*", "ip == * || ip != net_*"},
        {NULL, "net_* !net_function_1?", "ip == net_* || ip != net_function_1?"},
        {NULL, "sys_open", "ip == __x64_sys_open"},
        {NULL, "sys_*", "ip == __x64_sys_*"},
        {NULL, "sys_ni_syscall", "ip == sys_ni_syscall"},
        {NULL, ":mod:ext4", "ip == ext4_sync"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        char *text = select_functions(state, cases[i][0], cases[i][1]);
        assert_string_equal(text, cases[i][2]);
        free(text);
    }
}

static void a_long_list_is_split_into_comparisons_that_the_kernel_takes(void **state)
{
    char *text = select_functions(state, NULL, "net_function_[1-9]?"), *rest = text;
    size_t names = 0;
    for (char *comparison; (comparison = strsep(&rest, "|"));) {
        assert_in_range(strlen(comparison), 0, 255 + strlen(" ip == "));
        for (const char *at = comparison; (at = strstr(at, "net_")); at++)
            names++;
    }
    assert_int_equal(names, 90);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_lists_come_to_the_chosen_set),
        cmocka_unit_test(a_long_list_is_split_into_comparisons_that_the_kernel_takes),
    };
    return cmocka_run_group_tests(tests, list_functions, free_functions);
}
