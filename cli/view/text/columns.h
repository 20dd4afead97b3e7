/* Lining up text that is already safe to print. */
#ifndef CLI_VIEW_TEXT_COLUMNS_H
#define CLI_VIEW_TEXT_COLUMNS_H

#include "cli/view/text/memory.h"

#include <pcollect/recording.h>
#include <stdint.h>

enum { PC_PERCENT_WIDTH = 7 };

void pc_put_spaces(struct pc_buffer *out, size_t count);
void pc_put_left(struct pc_buffer *out, const char *text, size_t width);
void pc_put_clipped(struct pc_buffer *out, const char *text, size_t width); /* "~" marks a cut */
void pc_put_right(struct pc_buffer *out, const char *text, size_t width);
void pc_put_count(struct pc_buffer *out, uint64_t count, size_t width); /* with commas */
void pc_put_percent(struct pc_buffer *out, uint64_t part, uint64_t whole, size_t width);
/* How many samples were lost. With `more`, others are missing too, so it is never "0 lost". */
void pc_put_losses(struct pc_buffer *out, uint64_t lost, bool more);
/* A visitor of notices, which appends each to a pc_buffer as a line. */
void pc_put_notice_line(void *out, const char *text);
/* Says what set it off, if the recording is a dump. */
void pc_put_dump_line(struct pc_buffer *out, const struct pcollect_capture *capture);
size_t pc_text_width(const char *text);
size_t pc_count_width(uint64_t count);

#endif
