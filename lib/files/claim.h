/*
 * Claims keep two runs from writing, moving or removing each other's files. A claim is a lock on
 * one byte far past any data, so it leaves no file behind and ends with its process, however that
 * ends. A name is claimed in its directory, and so stays claimed while its file is rotated or
 * replaced. An open file is claimed too, because it may be renamed or have other links.
 *
 * Where the file system has no locks, or the directory cannot be read, nothing is claimed.
 */
#ifndef LIB_FILES_CLAIM_H
#define LIB_FILES_CLAIM_H

#include "lib/files/path.h"

/* The other names to which the owner may move a file. */
enum pc_claim_flag { PC_CLAIM_OLD = 1 << 0, PC_CLAIM_NUMBERED = 1 << 1 };

/* The owner that an address stands for, such as that of an engine's health. The claims of one owner
 * never conflict with each other. */
unsigned pc_claim_owner(const void *address);

/* Fails with -EBUSY if another owner has one of the names, or the file that is at the path. The
 * claim lasts until *claim, a descriptor or -1, is closed. */
int pc_claim_path(int *claim, const struct pc_path *path, unsigned flags, unsigned owner,
                  struct pcollect_error *error);

/* Claims a file that is open for writing, until it is closed. */
void pc_claim_open_file(int fd, unsigned owner);

/* Resolves, claims, opens and empties a file. Returns its descriptor. This message has the path. */
int pc_create_file(const char *text, mode_t mode, struct pcollect_error *error);

#endif
