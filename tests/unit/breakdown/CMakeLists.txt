pcollect_unit_test(adder SOURCES rig.c)
pcollect_unit_test(breakdown_fields SOURCES rig.c)
