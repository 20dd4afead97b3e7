/* The CPU's model, spelt as the mapfiles of event tables expect it: GenuineIntel-6-8F-8, a POWER
 * PVR, and so on. Arm's is in sysfs, for each CPU. */
#ifndef LIB_BASE_CPUID_H
#define LIB_BASE_CPUID_H

enum { PC_LONGEST_CPU_ID = 128 };

/* Where a snapshot keeps it, under its root. */
#define PC_CPU_ID_FILE "cpuid"

/* Both write "" if the machine does not say. */
int pc_cpu_id(char id[PC_LONGEST_CPU_ID]); /* 0 or -ENOMEM */
/* `text` is the start of /proc/cpuinfo, after s390's /proc/service_levels. */
void pc_cpu_id_parse(const char *text, char id[PC_LONGEST_CPU_ID]);

#endif
