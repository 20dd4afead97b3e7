/* The full-screen view: what the user has chosen, the keys that change it, and the drawing. */
#ifndef CLI_VIEW_TOP_SCREEN_H
#define CLI_VIEW_TOP_SCREEN_H

#include "cli/view/top/live.h"

enum pc_page { PC_PAGE_MAIN, PC_PAGE_COUNTERS, PC_PAGE_GRAPH, PC_PAGE_HELP };

struct pc_screen {
    struct pc_live *live;
    bool unicode;
    struct pc_sort_keys sort;
    size_t next_sort;
    size_t first_event, next_event;
    enum pc_page page;
    enum pc_graph graph;
    struct pc_row_key chosen; /* only compared: what it points to may be gone */
    size_t cursor, scroll;    /* among the rows */
    size_t page_scroll;       /* on the other pages */
    char search[64];
    bool typing, quit;
    struct pc_buffer messages; /* the engine's, one a line */
};

void pc_screen_draw(struct pc_screen *screen);
void pc_screen_read_keys(struct pc_screen *screen);

#endif
