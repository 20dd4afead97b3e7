# scripted_kernel.c defines all of core/kernel/calls.h, so the archive's own is not linked.
foreach(name scaling placement scheduling refusals)
  pcollect_unit_test(${name} SOURCES scripted_kernel.c rig.c)
endforeach()
pcollect_unit_test(support)
pcollect_unit_test(histogram)
pcollect_unit_test(series)
pcollect_unit_test(wraps)
