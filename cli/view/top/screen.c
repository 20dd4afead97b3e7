#include "cli/view/top/screen.h"

#include "cli/view/text/table.h"
#include "lib/base/escape.h"

#include <curses.h>
#include <time.h>

enum { HOT = 1, WARM, QUIET };

static const double hot_share = 0.1, warm_share = 0.02;
static const double least_branch = 0.01; /* of the chosen row */

static const char help[] = " Up, Down, PgUp, PgDn, Home, End   move\n"
                           " Enter    the paths that lead to the chosen row (run with -g)\n"
                           " Right    what the chosen row calls (run with -g)\n"
                           " Esc      back, or end the search\n"
                           " /        show only rows and counters that contain a text\n"
                           " s        group by symbol, object or process\n"
                           " Tab      the next group of sampled events\n"
                           " c        only the counters\n"
                           " p        pause, or go on\n"
                           " z        forget the samples so far\n"
                           " q        quit\n"
                           "\n";

/* Text is built in `text`, and then drawn from `line` down to just above `end`. */
struct canvas {
    struct pc_screen *screen;
    struct pc_buffer text;
    int line, end;
};

static size_t room(const struct canvas *canvas)
{
    return canvas->line < canvas->end ? (size_t)(canvas->end - canvas->line) : 0;
}

/* Draws at most `count` lines of the text, after skipping some, and empties it. */
static void draw_lines(struct canvas *canvas, size_t skipped, size_t count, attr_t style)
{
    const char *text = pc_must_string(&canvas->text);
    for (size_t length; *text && count && room(canvas); text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        if (skipped) {
            skipped--;
            continue;
        }
        attrset(style);
        mvhline(canvas->line, 0, ' ' | style, COLS);
        mvaddnstr(canvas->line++, 0, text, (int)pc_display_prefix(text, length, (size_t)COLS));
        count--;
    }
    canvas->text.length = 0;
}

static void draw(struct canvas *canvas, attr_t style)
{
    draw_lines(canvas, 0, SIZE_MAX, style);
}

static size_t clamp_scroll(size_t *scroll, size_t lines, size_t shown)
{
    size_t most = lines > shown ? lines - shown : 0;
    return *scroll = *scroll < most ? *scroll : most;
}

static void draw_scrolled(struct canvas *canvas)
{
    size_t lines = 0;
    for (const char *at = pc_must_string(&canvas->text); (at = strchr(at, '\n')); at++)
        lines++;
    draw_lines(canvas, clamp_scroll(&canvas->screen->page_scroll, lines, room(canvas)), SIZE_MAX,
               A_NORMAL);
}

static void draw_counters(struct canvas *canvas, size_t lines, size_t *scroll)
{
    struct pc_screen *screen = canvas->screen;
    struct pc_counter_line_list list = {0};
    pc_counters_select(&screen->live->counters, screen->search,
                       screen->page == PC_PAGE_COUNTERS || lines < 2 ? SIZE_MAX : lines - 2, &list);
    if (list.count && lines > 2) {
        size_t count = list.count < lines - 2 ? list.count : lines - 2;
        size_t first = clamp_scroll(scroll, list.count, count);
        pc_counters_print(list.items + first, count, (size_t)COLS - 1, screen->unicode,
                          &canvas->text);
        int heading = canvas->line;
        draw(canvas, A_NORMAL);
        mvchgat(heading, 0, -1, A_BOLD, 0, NULL);
        size_t more = list.count - first - count + list.left_out;
        if (more)
            pc_buffer_printf(&canvas->text, " ... and %zu more%s", more,
                             scroll == &screen->page_scroll && !list.left_out ? "" : "; press c");
        pc_buffer_char(&canvas->text, '\n');
        draw(canvas, A_DIM);
    }
    free(list.items);
}

static bool row_matches(const struct pc_row_key *key, const char *search)
{
    return strcasestr(key->origin.comm, search) ||
           (key->frame && strcasestr(key->frame->name, search)) ||
           (key->binary && strcasestr(key->binary->name, search));
}

static void keep_matching(struct pc_rows *rows, const char *search)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->list.count; i++)
        if (row_matches(&rows->list.items[i]->key, search))
            rows->list.items[kept++] = rows->list.items[i];
    rows->list.count = kept;
}

static attr_t row_style(const struct pc_rows *rows, const struct pc_row *row)
{
    double share = (double)row->self[0].weight / (double)(rows->sums[0].weight ?: 1);
    return share >= hot_share ? COLOR_PAIR(HOT) : share >= warm_share ? COLOR_PAIR(WARM) : A_NORMAL;
}

static void draw_rows(struct canvas *canvas, struct pc_rows *rows)
{
    struct pc_screen *screen = canvas->screen;
    struct pc_ranking table;
    size_t shown = room(canvas) > 1 ? room(canvas) - 1 : 1;
    keep_matching(rows, screen->search);
    clamp_scroll(&screen->cursor, rows->list.count, 1);
    if (screen->cursor >= screen->scroll + shown)
        screen->scroll = screen->cursor - shown + 1;
    clamp_scroll(&screen->scroll, screen->cursor, 0);
    size_t end =
        screen->scroll + shown < rows->list.count ? screen->scroll + shown : rows->list.count;
    pc_ranking_init(&table, &screen->live->analysis, rows, end);
    pc_ranking_clip(&table, (size_t)COLS / 6);
    pc_ranking_heading(&table, &canvas->text);
    draw(canvas, A_BOLD);
    for (size_t i = screen->scroll; i < end; i++) {
        pc_ranking_row(&table, rows->list.items[i], &canvas->text);
        draw(canvas, i == screen->cursor ? A_REVERSE : row_style(rows, rows->list.items[i]));
    }
    screen->chosen = end ? rows->list.items[screen->cursor]->key : (struct pc_row_key){0};
    pc_ranking_free(&table);
}

static void draw_graph(struct canvas *canvas, struct pc_rows *rows)
{
    struct pc_screen *screen = canvas->screen;
    struct pc_row *row = pc_map_get(&rows->by_key, &screen->chosen, sizeof(screen->chosen));
    if (!row) {
        pc_buffer_text(&canvas->text, " That row has had no samples lately.");
        draw(canvas, A_NORMAL);
        return;
    }
    struct pc_ranking table;
    pc_ranking_init(&table, &screen->live->analysis, rows, rows->list.count);
    pc_ranking_clip(&table, (size_t)COLS / 8);
    pc_ranking_heading(&table, &canvas->text);
    pc_ranking_row(&table, row, &canvas->text);
    draw(canvas, A_BOLD);
    row->graphed = true;
    pc_rows_collect_stacks(rows);
    if (!pc_analysis_has_stacks(&screen->live->analysis))
        pc_buffer_text(&canvas->text,
                       " Start top with -g or --call-graph dwarf to see call paths.");
    else
        pc_ranking_graph(rows, row,
                         least_branch * (double)pc_row_weight(rows, row) * 100 /
                             (double)(rows->sums[0].weight ?: 1),
                         &canvas->text);
    if (!canvas->text.length)
        pc_buffer_text(&canvas->text, " Its stacks go no further.");
    draw_scrolled(canvas);
    pc_ranking_free(&table);
}

static void draw_samples(struct canvas *canvas)
{
    struct pc_screen *screen = canvas->screen;
    struct pc_rows rows;
    enum pc_graph graph = screen->page == PC_PAGE_GRAPH ? screen->graph : PC_GRAPH_NONE;
    if (screen->first_event >= screen->live->analysis.events.count)
        screen->first_event = 0;
    screen->next_event = screen->first_event;
    if (!pc_live_rows(screen->live, &screen->next_event, &screen->sort, graph, &rows))
        return;
    pc_live_totals(screen->live, &rows, &canvas->text);
    draw(canvas, COLOR_PAIR(QUIET));
    if (graph)
        draw_graph(canvas, &rows);
    else
        draw_rows(canvas, &rows);
    pc_rows_free(&rows);
}

static void add_notice(void *context, const char *text)
{
    pc_buffer_char(context, ' ');
    pc_escape_terminal(context, text);
    pc_buffer_char(context, '\n');
}

static void put_notices(const struct pc_screen *screen, struct pc_buffer *text)
{
    pc_analysis_notices(&screen->live->analysis, add_notice, text);
    pc_buffer_append(text, screen->messages.data, screen->messages.length);
}

static void draw_title(struct canvas *canvas)
{
    const struct pc_screen *screen = canvas->screen;
    static const char *const graphs[] = {"", "  callers", "  callees"};
    char clock[16];
    strftime(clock, sizeof(clock), "%H:%M:%S", localtime(&(time_t){time(NULL)}));
    pc_buffer_printf(&canvas->text, " pcollect top  %s%s%s", clock,
                     graphs[screen->page == PC_PAGE_GRAPH ? screen->graph : PC_GRAPH_NONE],
                     screen->live->paused ? "  PAUSED" : "");
    draw(canvas, A_REVERSE | A_BOLD);
}

/* Draws upwards from the last line, and leaves the canvas what is above. */
static void draw_footer(struct canvas *canvas)
{
    const struct pc_screen *screen = canvas->screen;
    struct canvas footer = {canvas->screen, {0}, LINES - 1, LINES};
    if (screen->typing || screen->search[0]) {
        pc_buffer_text(&footer.text, " Search: ");
        pc_escape_terminal(&footer.text, screen->search);
        pc_buffer_text(&footer.text, screen->typing ? "_" : "  (Esc ends it)");
    } else {
        pc_buffer_text(&footer.text,
                       " q quit  Enter callers  / search  s sort  p pause  c counters  ? help");
    }
    draw(&footer, A_REVERSE);
    canvas->end = LINES - 1;
    put_notices(screen, &footer.text);
    if (footer.text.length && screen->page != PC_PAGE_HELP && room(canvas) > 4) {
        footer.line = --canvas->end;
        draw_lines(&footer, 0, 1, A_DIM);
    }
    pc_buffer_free(&footer.text);
}

void pc_screen_draw(struct pc_screen *screen)
{
    struct canvas canvas = {screen, {0}, 0, LINES};
    bool sampling = screen->live->analysis.events.count;
    init_pair(HOT, COLOR_RED, -1);
    init_pair(WARM, COLOR_YELLOW, -1);
    init_pair(QUIET, COLOR_CYAN, -1);
    erase();
    draw_title(&canvas);
    draw_footer(&canvas);
    if (screen->page == PC_PAGE_HELP) {
        pc_buffer_text(&canvas.text, help);
        put_notices(screen, &canvas.text);
        draw_scrolled(&canvas);
    } else if (screen->page == PC_PAGE_COUNTERS || !sampling) {
        draw_counters(&canvas, room(&canvas), &screen->page_scroll);
    } else {
        if (screen->page == PC_PAGE_MAIN)
            draw_counters(&canvas, room(&canvas) / 2, &(size_t){0});
        draw_samples(&canvas);
    }
    refresh();
    pc_buffer_free(&canvas.text);
}
