pcollect_bundled_plugin(sysfs-pmu KIND sources SOURCES sysfs_pmu.c
                        LIBRARIES pcollect_sources_shared)
