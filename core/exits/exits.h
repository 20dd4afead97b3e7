/*
 * The method that counts a command or process by thread, process or name, with no privilege.
 *
 * Events are inherited, as for a plain count. The kernel reports each task's own count as it ends,
 * and a read gives the sum over all. That leaves the living: see core/exits/living.c.
 */
#ifndef CORE_EXITS_EXITS_H
#define CORE_EXITS_EXITS_H

#include "core/series/method.h"

extern const struct pc_method_kind pc_exits_method;

#endif
