#include "cli/view/top/terminal.h"

#include "lib/base/vector.h"
#include "lib/files/path.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

enum { ESCAPE_DELAY_MS = 25 };

/* endwin is not safe in a signal handler, so what it would do is worked out beforehand. */
static struct {
    SCREEN *screen;
    struct termios modes;
    char codes[256];
    size_t length;
} saved;

static void restore_and_die(int number)
{
    if (saved.screen) {
        pc_write_all(STDOUT_FILENO, saved.codes, saved.length);
        tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
    }
    raise(number);
}

static int save_code(int byte)
{
    if (saved.length < sizeof(saved.codes))
        saved.codes[saved.length++] = (char)byte;
    return byte;
}

static void guard_against_signals(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < PC_COUNT(capabilities); i++)
        tputs(tigetstr(capabilities[i]), 1, save_code);
    sigset_t fatal;
    sigfillset(&fatal);
    for (size_t i = 0; i < PC_COUNT(harmless); i++)
        sigdelset(&fatal, harmless[i]);
    const struct sigaction handler = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&fatal, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            sigaction(number, &handler, NULL);
}

bool pc_terminal_usable(void)
{
    int problem;
    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &problem) != OK)
        return false;
    bool usable = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return usable;
}

bool pc_terminal_is_unicode(void)
{
    return setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

bool pc_terminal_open(void)
{
    if (tcgetattr(STDOUT_FILENO, &saved.modes) < 0 || atexit(pc_terminal_close) != 0)
        return false;
    saved.screen = newterm(NULL, stdout, stdin);
    if (!saved.screen)
        return false;
    guard_against_signals();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    if (!getenv("NO_COLOR") && has_colors() && start_color() == OK)
        use_default_colors();
    return true;
}

void pc_terminal_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

void pc_terminal_close(void)
{
    SCREEN *screen = saved.screen;
    if (!screen)
        return;
    endwin();
    saved.screen = NULL;
    delscreen(screen);
}
