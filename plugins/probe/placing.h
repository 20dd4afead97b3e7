/* The instructions that stand for a function's calls, and those that stand for its returns. */
#ifndef PLUGINS_PROBE_PLACING_H
#define PLUGINS_PROBE_PLACING_H

#include "plugins/probe/copies.h"

struct pc_placing {
    struct pc_code *code;
    const char *function; /* for messages */
    pc_copies copies;
    bool is_go;
    bool on_callers; /* some sites are the instructions that make the calls */
    struct pc_probe_sites *sites;
};

int pc_place_at(struct pc_placing *placing, uint64_t address);

/* Each call passes exactly one of the sites, or they get a flaw. */
int pc_place_on_calls(struct pc_placing *placing);
int pc_place_on_returns(struct pc_placing *placing);

#endif
