/* Taking the terminal over, and giving it back however the process ends. */
#ifndef CLI_VIEW_TOP_TERMINAL_H
#define CLI_VIEW_TOP_TERMINAL_H

#include <stdbool.h>

/* Whether standard output is a terminal that can move its cursor. */
bool pc_terminal_usable(void);
bool pc_terminal_is_unicode(void);

bool pc_terminal_open(void);
void pc_terminal_resize(void);
void pc_terminal_close(void);

#endif
