/* From the fields of a table's event to the PMUs and terms that count it. */
#ifndef PLUGINS_TABLES_TRANSLATE_H
#define PLUGINS_TABLES_TRANSLATE_H

#include "plugins/tables/catalog.h"

/* The pattern for the event's PMUs, or NULL if it is for every core PMU or memory ran out. */
const char *pc_table_unit(struct pc_pmus *pmus, const struct pc_table_event *event);

/* Appends "event=0x3c,umask=0x1" and so on, as that PMU spells them. */
int pc_table_terms(struct pc_pmus *pmus, const struct pc_table_event *event, const char *pmu,
                   struct pc_buffer *text);

#endif
