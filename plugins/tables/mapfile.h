/* Which of a directory's tables describe this machine. */
#ifndef PLUGINS_TABLES_MAPFILE_H
#define PLUGINS_TABLES_MAPFILE_H

#include "plugins/shared/cpu_model.h"
#include "plugins/tables/catalog.h"

/* Adds them to the catalog. If the mapfiles have no row for a CPU, its id is left in `unlisted`,
 * which is otherwise "". */
int pc_tables_choose(struct pc_event_catalog *catalog, const char *directory,
                     char unlisted[PC_LONGEST_CPU_ID]);

/* Whether an extended regular expression matches all of the text. A lack of memory is kept in
 * `pmus`, like a failed lookup. */
bool pc_tables_match(struct pc_pmus *pmus, const char *expression, const char *text);

/* Whether a CPU's id is of the model that a mapfile's row, or a formula, names. */
bool pc_tables_model_matches(struct pc_pmus *pmus, const char *model, const char *id);

#endif
