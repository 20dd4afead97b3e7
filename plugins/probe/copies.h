/* Every piece of code in a file that goes by one function's name. */
#ifndef PLUGINS_PROBE_COPIES_H
#define PLUGINS_PROBE_COPIES_H

#include "plugins/probe/code.h"

struct pc_copy {
    const struct pc_code_symbol *symbol;
    enum pc_copy_kind kind;
};

/* Overloads, static functions of one name, and what the compiler has made of them. */
typedef PC_VECTOR(struct pc_copy) pc_copies;

/* `name` is a symbol, or a name as `report` prints it. Fails, with the reason, if there is none. */
int pc_find_copies(const struct pc_code *code, const char *name, pc_copies *copies);

static inline bool pc_symbol_holds(const struct pc_code_symbol *symbol, uint64_t address)
{
    return address - symbol->address < (symbol->size ?: 1);
}

/* Whether its symbol is one of C++ or Rust. */
static inline bool pc_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

#endif
