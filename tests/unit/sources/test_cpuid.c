#include "lib/base/cpuid.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void each_architecture_is_spelt_as_mapfiles_expect(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n"
         "model name\t: Xeon\nstepping\t: 11\n",
         "GenuineIntel-6-8F-B"},
        {"processor\t: 0\ncpu\t\t: POWER9\nrevision\t: 2.2 (pvr 004e 1202)\n", "0x004e1202"},
        {"processor\t: 0\nhart\t\t: 1\nmvendorid\t: 0x489\nmarchid\t\t: 0x8000000000000007\n"
         "mimpid\t\t: 0x4210427\n",
         "0x489-0x8000000000000007-0x4210427"},
        {"CPU-MF: Counter facility: version=3.6 authorization=002f\nvendor_id       : IBM/S390\n"
         "processor 0: version = FF,  identification = 000001,  machine = 8561\n",
         "IBM,8561,3.6,002f"},
        {"processor\t: 0\nBogoMIPS\t: 50.00\nCPU part\t: 0xd0c\n", ""},
        {"", ""},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        char id[PC_LONGEST_CPU_ID];
        pc_cpu_id_parse(cases[i][0], id);
        assert_string_equal(id, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_architecture_is_spelt_as_mapfiles_expect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
