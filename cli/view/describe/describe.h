/* What a recording says about itself: report --header, --summary and --config. */
#ifndef CLI_VIEW_DESCRIBE_DESCRIBE_H
#define CLI_VIEW_DESCRIBE_DESCRIBE_H

#include "cli/view/input/inputs.h"

#include <pcollect/recording.h>
#include <stdio.h>

/* Visits the facts of the header, as people read them. A name may come several times. */
void pc_header_visit(const struct pcollect_capture *capture,
                     void (*visit)(void *context, const char *name, const char *value),
                     void *context);

/* Each takes inputs that have just been opened, and reads them to their end: a reload can add
 * events at any point. */
int pc_print_header(struct pc_inputs *inputs, bool json, FILE *file, struct pcollect_error *error);
int pc_print_summary(struct pc_inputs *inputs, bool json, FILE *file, struct pcollect_error *error);
int pc_print_capture_config(struct pc_inputs *inputs, FILE *file, struct pcollect_error *error);

/* Within this folder. */
void pc_header_json(struct pc_buffer *text, const struct pcollect_capture *capture);
/* Appends ,"KEY":"VALUE", or nothing for a NULL value. */
void pc_json_member(struct pc_buffer *text, const char *key, const char *value);
/* Prints the text and frees it. */
int pc_print_text(struct pc_buffer *text, FILE *file, struct pcollect_error *error);

#endif
