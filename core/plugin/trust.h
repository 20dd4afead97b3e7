/* Whether a file is safe to load as code. */
#ifndef CORE_PLUGIN_TRUST_H
#define CORE_PLUGIN_TRUST_H

#include <pcollect/pcollect.h>

/* Fails if anyone could have replaced what is at `path` but root, the running user or the owner of
 * the running program. The path is absolute and has no symbolic links. Its first `trusted` bytes
 * name a directory that has passed already. */
int pc_check_trust(const char *path, size_t trusted, struct pcollect_error *error);

#endif
