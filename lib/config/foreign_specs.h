/* Event names that perf and bpftrace know, and pcollect spells differently. */
#ifndef LIB_CONFIG_FOREIGN_SPECS_H
#define LIB_CONFIG_FOREIGN_SPECS_H

/* For a name that no plugin knows: what to write instead, or NULL. */
const char *pc_foreign_spec_advice(const char *name);

#endif
