/* The page is page.html, with its style, its script and a profile as JSON put in. In that JSON
 * every value is followed by a comma, which the end of its list or object takes back. */
#ifndef CLI_VIEW_EXPORT_PAGE_H
#define CLI_VIEW_EXPORT_PAGE_H

#include "cli/view/text/sink.h"
#include "lib/analysis/profile/analysis.h"

/* Set the first two, and zero the rest. */
struct pc_page {
    struct pc_sink *sink;
    bool compares; /* two recordings */
    struct pc_buffer *out, json;
    struct pc_buffer text; /* for whoever puts the profile */
};

void pc_page_write(struct pc_page *page, void (*put_profile)(struct pc_page *page));

void pc_page_put_string(struct pc_page *page, const char *text);
void pc_page_put_number(struct pc_page *page, uint64_t number);
void pc_page_put_end(struct pc_page *page, const char *text);

/* Its place in the script's KINDS. */
unsigned pc_page_kind_of(const struct pc_frame *frame);

/* Puts an event's object up to the start of its list of stacks. */
void pc_page_begin_event(struct pc_page *page, const struct pc_analysis *analysis, uint32_t event,
                         const char *name);

/* Those of one event in a sorted profile, from `next` on. Returns the index after them. */
size_t pc_page_put_stacks(struct pc_page *page, const struct pc_profile *profile, uint32_t event,
                          size_t next);

#endif
