/* What a probe's spec asks for, and the places in the code that it comes to. */
#ifndef PLUGINS_PROBE_SITES_H
#define PLUGINS_PROBE_SITES_H

#include "lib/base/vector.h"
#include "plugins/shared/source.h"

enum {
    PC_MOST_PROBE_SITES = 1024,
    PC_FUNCTION_ARGUMENTS = 6,
    PC_MOST_ARGUMENTS = 12, /* of a static probe; argN is field N */
    PC_RETVAL = PC_MOST_ARGUMENTS,
    PC_FRAME, /* the stack pointer, where a call has the same at its entry and its return */
    PC_PROBE_FIELDS
};

enum pc_probe_kind { PC_KPROBE, PC_UPROBE, PC_USDT };

struct pc_probe_spec {
    enum pc_probe_kind kind;
    bool on_return;
    const char *file;                   /* or a kernel module, or NULL */
    const char *function;               /* NULL for an address; PROVIDER:NAME for a static probe */
    uint64_t offset;                    /* into the function, or the address */
    bool has_offset;                    /* even +0, which leaves out the compiler's copies */
    const char *types[PC_PROBE_FIELDS]; /* that its terms ask for, or NULL */
};

struct pc_probe_site {
    const char *symbol;                   /* in the kernel: [MODULE:]FUNCTION, or NULL */
    uint64_t offset;                      /* from the symbol, or in the file, or a kernel address */
    uint64_t semaphore;                   /* its offset in the file, or 0 */
    const char *fetches[PC_PROBE_FIELDS]; /* where each field is, in tracefs's words */
};

/* A zeroed one is empty. */
struct pc_probe_sites {
    struct pc_arena arena;
    PC_VECTOR(struct pc_probe_site) list;
    const char *types[PC_PROBE_FIELDS]; /* NULL: there is no such field */
    const char *why_no_fields;          /* or NULL */
    bool hooks_return;  /* the kernel diverts the return of each call that reaches a site */
    const char *caller; /* at sites that are themselves returns: where the return address is */
    const char *module; /* of the kernel, that holds a site; or NULL */
    const char *flaw;   /* why hits there are not all of the calls, or NULL */
};

/* Copies the site. Fails past the limit. */
int pc_sites_add(const struct pcollect_host *host, struct pc_probe_sites *sites,
                 const struct pc_probe_site *site);
/* Both return 0 or -ENOMEM. The first flaw stays. */
int pc_sites_note_flaw(struct pc_probe_sites *sites, const char *format, ...) PCOLLECT_PRINTF(2, 3);
int pc_sites_drop_fields(struct pc_probe_sites *sites, const char *copy);
void pc_sites_free(struct pc_probe_sites *sites);

/* How a symbol stands to the function whose name it starts with. */
enum pc_copy_kind {
    PC_COPY_SAME,    /* the function itself, perhaps renamed */
    PC_COPY_CHANGED, /* all of it, with other arguments: .constprop, .isra */
    PC_COPY_PART,    /* all but its first tests, which may be inlined in callers: .part */
    PC_COPY_COLD     /* its unlikely paths, which are jumped to and never called: .cold */
};

#define PC_NO_COLD_RETURN                                                                          \
    "'%s' is jumped to and not called, so a return probe there would cause a crash"

/* Returns the length of the name without the suffixes that compilers give to copies. */
size_t pc_copy_stem(const char *name, enum pc_copy_kind *kind);

#endif
