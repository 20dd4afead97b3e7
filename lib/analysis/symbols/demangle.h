/* C++ and Rust names as their source spells them. */
#ifndef LIB_ANALYSIS_SYMBOLS_DEMANGLE_H
#define LIB_ANALYSIS_SYMBOLS_DEMANGLE_H

/* The caller frees it. NULL without memory. A name that cannot be demangled comes back as it is. */
char *pc_demangle(const char *name);

#endif
