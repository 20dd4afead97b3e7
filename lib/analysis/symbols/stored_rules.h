/* Unwinding rules in a recording, so that its stack copies unwind without the files. */
#ifndef LIB_ANALYSIS_SYMBOLS_STORED_RULES_H
#define LIB_ANALYSIS_SYMBOLS_STORED_RULES_H

#include "lib/analysis/symbols/rules.h"
#include "lib/recording/names.h"

void pc_storing_put_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_unwind_rule *rule);
void pc_stored_take_rule(struct pc_binaries *binaries, struct pc_binary *binary,
                         const struct pc_names_entry *entry);
/* NULL if the recording has none for the address. */
const struct pc_unwind_rule *pc_stored_rule(const struct pc_binary *binary, uint64_t address);

#endif
