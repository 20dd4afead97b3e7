/* Files that hold a password or a token. No message here quotes what is in them. */
#ifndef PLUGINS_OUTPUTS_SHARED_SECRET_H
#define PLUGINS_OUTPUTS_SHARED_SECRET_H

#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

enum { PC_LONGEST_SECRET_FILE = 16 * 1024 };

struct pc_secret {
    const char *key, *path;
    char *text; /* in `bytes`; NULL if the output does not set the key */
    char bytes[PC_LONGEST_SECRET_FILE + 1];
};

/* Each reads the file that the output's option names, as it is now. The text starts past a byte
 * order mark, and has no white space at its end. */
int pc_secret_read(struct pc_secret *secret, const struct pcollect_host *host, const char *key,
                   struct pcollect_error *error);
/* The same for a file of one line, which may be indented. */
int pc_secret_read_line(struct pc_secret *secret, const struct pcollect_host *host, const char *key,
                        struct pcollect_error *error);
/* The same for `bearer_token_file`. */
int pc_secret_read_token(struct pc_secret *secret, const struct pcollect_host *host,
                         struct pcollect_error *error);

/* Whether it has only characters from "!" to "~", and those of `more`. */
bool pc_is_visible_ascii(const char *text, const char *more);

#endif
