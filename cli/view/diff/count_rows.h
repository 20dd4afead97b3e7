/* The rows of a file of counts, whether it is CSV or JSON Lines. */
#ifndef CLI_VIEW_DIFF_COUNT_ROWS_H
#define CLI_VIEW_DIFF_COUNT_ROWS_H

#include "cli/view/text/memory.h"

#include <pcollect/pcollect.h>

enum pc_field {
    /* Numbers. */
    PC_FIELD_TIME,
    PC_FIELD_RUN,
    PC_FIELD_VALUE,
    PC_FIELD_TOTAL,
    PC_FIELD_SUM, /* from here to P99, of a histogram */
    PC_FIELD_P50,
    PC_FIELD_P90,
    PC_FIELD_P99,
    /* Texts. */
    PC_FIELD_GROUP,
    PC_FIELD_EVENT,
    PC_FIELD_METRIC,
    PC_FIELD_UNIT,
    PC_FIELD_STATUS,
    PC_FIELD_REASON,
    PC_FIELD_PROCESS,
    PC_FIELD_THREAD,
    PC_FIELD_NODE, /* from here on, the keys that mean the same in every run */
    PC_FIELD_PACKAGE,
    PC_FIELD_DIE,
    PC_FIELD_CORE,
    PC_FIELD_CPU,
    PC_FIELD_PMU,
    PC_FIELD_COMM,
    PC_FIELD_CGROUP,
    PC_FIELDS,
    PC_NUMBER_FIELDS = PC_FIELD_GROUP
};

/* As the columns of CSV are named. */
extern const char *const pc_field_names[PC_FIELDS];

/* PC_FIELDS if there is none of that name. Case is ignored. */
enum pc_field pc_field_named(const char *name);

struct pc_count_row {
    double numbers[PC_NUMBER_FIELDS]; /* NAN if absent */
    const char *texts[PC_FIELDS];     /* NULL or "" if absent */
    PC_VECTOR(struct pcollect_label) by;
    bool tells_totals; /* so a value without one is a level */
};

void pc_count_row_clear(struct pc_count_row *row);

struct pc_row_reader {
    const char *path;
    /* The row's texts last only for the call. Its message needs no place. */
    int (*visit)(void *context, struct pc_count_row *row, struct pcollect_error *error);
    void *context;
    struct pcollect_error *error;
    bool rounded; /* set if a spreadsheet has cut digits off some value */
};

/* The text has no NUL but the one at its end, and may be changed. */
int pc_read_csv_rows(struct pc_row_reader *reader, char *text);
int pc_read_json_rows(struct pc_row_reader *reader, const char *text);

#endif
