/* What the parts of pc_settings_compile share. Their messages start with the place. */
#ifndef LIB_CONFIG_COMPILER_H
#define LIB_CONFIG_COMPILER_H

#include "lib/config/model.h"
#include "lib/config/settings.h"
#include "lib/config/values.h"

struct pc_compiler {
    const struct pcollect_config *config;
    struct pc_settings *settings;
    struct pc_arena *arena; /* that of the settings */
    struct pc_arena scratch;
    bool has_command;
    uint64_t interval_ns;               /* of [collect] */
    const struct pc_entry *cgroup_root; /* likewise, or NULL */
    struct pc_item *declared;           /* for each [event], and then each [span] */
    bool *used;                         /* likewise */
    size_t declared_count;
    size_t item_count; /* in all groups */
    bool out_of_memory;
    struct pcollect_error *error;
};

/* A copy in the settings. On failure it sets `out_of_memory` and gives "", so that a run of copies
 * needs one check at its end. */
const char *pc_keep(struct pc_compiler *compiler, const char *text);

/* These leave the result as it is if `value` is NULL. */
int pc_compile_number(struct pc_compiler *compiler, const struct pc_value *value,
                      enum pcollect_option_type type, const char *choices, uint64_t *number);
int pc_compile_positive(struct pc_compiler *compiler, const struct pc_value *value,
                        enum pcollect_option_type type, uint64_t *number);
int pc_compile_interval(struct pc_compiler *compiler, const struct pc_value *value,
                        uint64_t *interval_ns);
int pc_compile_text(struct pc_compiler *compiler, const struct pc_value *value, const char **text);
/* Text that goes into outputs, and may be empty. */
int pc_compile_shown(struct pc_compiler *compiler, const struct pc_value *value, const char **text);

/* The items of a list that must not be empty, kept in the settings. */
int pc_compile_words(struct pc_compiler *compiler, const struct pc_value *value, const char *text,
                     struct pc_words *words);

/* The place of an [event] or a [span] in `declared`. */
static inline size_t pc_declared_index(const struct pcollect_config *config,
                                       const struct pc_section *section)
{
    return section->index +
           (section->kind == PC_SECTION_SPAN ? config->sections[PC_SECTION_EVENT].all.count : 0);
}

/* After `duration`. `collect` may be NULL. */
int pc_compile_pauses(struct pc_compiler *compiler, const struct pc_section *collect);

int pc_compile_declared_events(struct pc_compiler *compiler);
int pc_compile_items(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_group_settings *group);
int pc_check_events_used(struct pc_compiler *compiler);

int pc_compile_breakdown(struct pc_compiler *compiler, const struct pc_section *section,
                         struct pc_breakdown_settings *settings);
int pc_compile_match(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_breakdown_settings *settings);
/* Once the group has its items, and knows whether it samples. */
int pc_compile_group_breakdowns(struct pc_compiler *compiler, const struct pc_section *section,
                                struct pc_group_settings *group);

int pc_compile_group(struct pc_compiler *compiler, const struct pc_section *section,
                     struct pc_group_settings *group);

/* Once the groups are compiled. */
int pc_compile_repeats(struct pc_compiler *compiler);

/* Gives each group and output its signature. */
int pc_sign_settings(struct pc_compiler *compiler, struct pc_group_settings *groups,
                     struct pc_output_settings *outputs);

#endif
