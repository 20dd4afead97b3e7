pcollect_unit_test(cpuid)
