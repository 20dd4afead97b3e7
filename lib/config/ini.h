#ifndef LIB_CONFIG_INI_H
#define LIB_CONFIG_INI_H

#include "lib/config/model.h"

/* Adds INI text, which has a NUL after its `length` bytes. `path` is NULL unless it is a file's. */
int pc_ini_parse(struct pcollect_config *config, const char *text, size_t length, const char *path,
                 struct pcollect_error *error);

/* A config that cannot be read is a wrong config: -EINVAL, unless `code` is -ENOMEM. */
int pc_fail_unreadable(struct pcollect_error *error, int code, const char *what);

#endif
