#include "cli/view/top/screen.h"

#include <curses.h>

enum { ESCAPE = 27, DELETE = 127, FAR = 1 << 30 };

#define CONTROL(letter) ((letter)&0x1f)

static void type_search(struct pc_screen *screen, int key)
{
    size_t length = strlen(screen->search);
    if (key == '\n' || key == KEY_ENTER || key == ESCAPE) {
        screen->typing = false;
        length = key == ESCAPE ? 0 : length;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && (screen->search[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key < KEY_MIN && length + 1 < sizeof(screen->search)) {
        screen->search[length++] = (char)key;
    }
    screen->search[length] = '\0';
    screen->cursor = screen->page_scroll = 0;
}

static long movement(int key)
{
    long page = LINES > 8 ? LINES / 2 : 1;
    return key == KEY_UP || key == 'k'     ? -1
           : key == KEY_DOWN || key == 'j' ? 1
           : key == KEY_PPAGE              ? -page
           : key == KEY_NPAGE              ? page
           : key == KEY_HOME               ? -FAR
           : key == KEY_END                ? FAR
                                           : 0;
}

/* Drawing brings a position that is too far back in. */
static void move_by(struct pc_screen *screen, long lines)
{
    bool on_rows = screen->page == PC_PAGE_MAIN && screen->live->analysis.events.count;
    size_t *position = on_rows ? &screen->cursor : &screen->page_scroll;
    *position = lines < 0 && (size_t)-lines > *position ? 0 : *position + (size_t)lines;
}

static void toggle_page(struct pc_screen *screen, enum pc_page page)
{
    screen->page = screen->page == page ? PC_PAGE_MAIN : page;
    screen->page_scroll = 0;
}

static void show_graph(struct pc_screen *screen, enum pc_graph graph)
{
    if (screen->page == PC_PAGE_MAIN || (screen->page == PC_PAGE_GRAPH && screen->graph == graph))
        toggle_page(screen, PC_PAGE_GRAPH);
    screen->graph = graph;
}

static void next_sort(struct pc_screen *screen)
{
    static const char *const choices[] = {"dso,sym", "dso", "comm,pid", "comm,dso,sym"};
    pc_sort_keys_parse(&screen->sort, choices[screen->next_sort++ % PC_COUNT(choices)], NULL);
    screen->page = PC_PAGE_MAIN;
    screen->cursor = 0;
}

static void toggle_pause(struct pc_live *live)
{
    live->paused = !live->paused;
    if (!live->paused)
        pc_live_clear(live);
}

static void obey(struct pc_screen *screen, int key)
{
    switch (key) {
    case 'q':
        screen->quit = true;
        break;
    case '\n':
    case KEY_ENTER:
    case KEY_RIGHT:
        show_graph(screen, key == KEY_RIGHT ? PC_GRAPH_CALLEES : PC_GRAPH_CALLERS);
        break;
    case ESCAPE:
    case KEY_LEFT:
        if (screen->page == PC_PAGE_MAIN)
            screen->search[0] = '\0';
        screen->page = PC_PAGE_MAIN;
        break;
    case '\t':
        screen->first_event = screen->next_event;
        screen->cursor = 0;
        break;
    case 'c':
        toggle_page(screen, PC_PAGE_COUNTERS);
        break;
    case '?':
    case 'h':
        toggle_page(screen, PC_PAGE_HELP);
        break;
    case 's':
        next_sort(screen);
        break;
    case '/':
        screen->typing = true;
        screen->search[0] = '\0';
        break;
    case 'p':
    case ' ':
        toggle_pause(screen->live);
        break;
    case 'z':
        pc_live_clear(screen->live);
        break;
    case CONTROL('l'):
        clearok(curscr, TRUE);
        break;
    default:
        move_by(screen, movement(key));
    }
}

/* Each key acts on the screen that the one before it led to. */
void pc_screen_read_keys(struct pc_screen *screen)
{
    for (int key; !screen->quit && (key = getch()) != ERR;) {
        if (screen->typing)
            type_search(screen, key);
        else
            obey(screen, key);
        pc_screen_draw(screen);
    }
}
