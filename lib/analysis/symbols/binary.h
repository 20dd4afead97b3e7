/* Every piece of code that samples can land in, and the functions that they did land in. */
#ifndef LIB_ANALYSIS_SYMBOLS_BINARY_H
#define LIB_ANALYSIS_SYMBOLS_BINARY_H

#include "lib/analysis/symbols/table.h"
#include "lib/base/arena.h"
#include "lib/base/build_id.h"
#include "lib/base/map.h"

#include <time.h>

/* Recordings hold these numbers. */
enum pc_binary_kind {
    PC_BINARY_FILE,
    PC_BINARY_VDSO,
    PC_BINARY_JIT, /* one process's anonymous code */
    PC_BINARY_KERNEL,
    PC_BINARY_MODULE,
    PC_BINARY_BARE /* has no symbols to load */
};

/* What tells binaries apart, besides their paths. Compared as bytes, so it has no padding. */
struct pc_identity {
    uint64_t inode;  /* 0: unknown */
    uint64_t origin; /* of the inode: its device and generation */
    int32_t jit_pid;
    struct pc_build_id build_id;
    uint8_t kind;
    uint8_t unused[6];
};

struct pc_segment {
    uint64_t offset, size, address;
};

/* A process through which a file may be reached, and where it has it. */
struct pc_holder {
    int pid;
    uint64_t start, end;
};

/* A function that was sampled, in a binary whose symbols have been dropped since. */
struct pc_known_function {
    uint64_t start;
    uint32_t size, frame;
};

struct pc_binary {
    const struct pc_identity *identity;
    const char *path;
    const char *name;            /* short, and safe to print */
    const char *notice;          /* why it has no symbols, or NULL */
    const char *earlier_notice;  /* the same, for a recording that was read before this one */
    struct pc_holder holders[2]; /* the first process that mapped it, and the one being sampled */
    struct pc_binary *same;      /* the same code, recorded under another identity, or NULL */
    int kept_fd;                 /* the file, held open while it may go out of reach; or -1 */
    bool loaded, has_symbols;    /* its file has been looked for; and read */
    bool too_large;              /* for `most_symbol_bytes`, so it is not tried again */
    bool passing;                /* kernel code that is made at run time, such as a BPF program */
    bool retired; /* its file has been written over, and a new binary stands for that */
    uint64_t version, fingerprint; /* of a file with no build id: its date, and its symbols' hash */
    uint64_t serial;               /* no other binary has it */
    uint64_t consulted;            /* the last epoch in which a name was looked up in it */
    bool replaced;                 /* a module: the running kernel has another build of it */
    uint64_t used;                 /* the last epoch in which it was mapped */
    struct pc_symbols symbols;
    PC_VECTOR(struct pc_segment) segments;
    struct pc_jit *jit;                        /* the files that name generated code, or NULL */
    struct pc_stored *stored;                  /* what the recording holds about it, or NULL */
    uint64_t tried;                            /* the epoch in which loading was last tried */
    uint32_t *symbol_frames;                   /* like symbols.list; 0 until the first hit */
    struct pc_map frames;                      /* by name */
    PC_VECTOR(struct pc_known_function) known; /* by address */
    struct pc_unwind_tables *unwind;
    struct pc_arena arena, frame_arena;

    /* For source.c and site.c. */
    struct pc_dwarf *dwarf;
    bool looked_for_dwarf;
    enum { PC_DWARF_RESTING, PC_DWARF_BORROWED, PC_DWARF_OUT_OF_REACH } borrowing;
    uint64_t source_shift;
    struct pc_map sites, line_frames, inlined_frames, inlined_by_symbol;
};

/* A function, or an address that none is known for. Overloads of one name are one frame.
 * A function has further frames for its lines and its sites, where those are asked for. */
struct pc_frame {
    const char *name; /* demangled, and safe to print */
    struct pc_binary *binary;
    uint32_t id;     /* never 0 */
    uint32_t length; /* of the name */
    bool named;
    bool inlined;
    const struct pc_frame *function;   /* the frame of the whole function, which may be this one */
    const struct pc_source_line *line; /* or NULL */
    const struct pc_site *site;        /* or NULL */
};

struct pc_place {
    uint32_t frame;
    uint32_t offset; /* from the function's start */
};

/* Where to look for files, and how to tell that they are the recorded ones. */
struct pc_symbol_sources {
    const char *symfs;      /* stands in for "/"; or NULL */
    const char *kallsyms;   /* a copy from the recorded machine; or NULL */
    const char *release;    /* of the recorded kernel; or NULL */
    struct timespec latest; /* a file changed after this is not the one that ran; 0: no bound */
    const char *home;       /* whose .debug has the copies that perf keeps; or NULL */
    bool holds_names;       /* the recording does */
    bool may_start_thread;  /* to read the kernel's symbols in the background */
    struct pc_debuginfod *debuginfod; /* NULL: nothing is fetched */
    bool live;                        /* the samples are being taken now, on this machine */
    /* Unless it is 0: no more is read of one file, and the others are trimmed to it first. */
    size_t most_symbol_bytes;
};

struct pc_binaries {
    struct pc_symbol_sources sources;
    struct pc_map by_identity;
    PC_VECTOR(struct pc_binary *) list;
    PC_VECTOR(struct pc_frame *) frames; /* by id */
    PC_VECTOR(uint32_t) free_ids;
    uint64_t epoch, serials;
    uint64_t time_ns;           /* of the sample at hand: generated code changes its names */
    bool fleeting;              /* set by a lookup whose answer may be another at another time */
    int neighbours[8];          /* processes whose roots may have the files of one that has gone */
    struct pc_storing *storing; /* while a recording is made, all that is looked up goes here */
    struct pc_buffer scratch;
    struct pc_map files_by_path, files_by_ending, lines; /* of source code, which binaries share */
    struct pc_arena source_arena;
    /* Stays set. Functions here then may give NULL for a binary and 0 for a frame, and names may be
     * missing, so results must not be used. Everything can still be freed. */
    bool out_of_memory;
};

/* Returns whether an allocation succeeded, and remembers if not. */
static inline bool pc_allocated(struct pc_binaries *binaries, bool succeeded)
{
    if (!succeeded)
        binaries->out_of_memory = true;
    return succeeded;
}

/* Finds or adds a binary. Nothing is read until an address in it is asked for. */
struct pc_binary *pc_binary_get(struct pc_binaries *binaries, const struct pc_identity *identity,
                                const char *path);
/* Returns the binary to look in: one file may be recorded both with and without its build id. */
struct pc_binary *pc_binary_load(struct pc_binaries *binaries, struct pc_binary *binary);
/* The same for a file that may soon be gone, so that nothing is left to be read later. */
struct pc_binary *pc_binary_load_whole(struct pc_binaries *binaries, struct pc_binary *binary);
/* Lets the next pc_binary_get make a new binary for this identity and path. */
void pc_binary_retire(struct pc_binaries *binaries, struct pc_binary *binary);
/* Says why the binary has no symbols, unless it has a reason already. */
void pc_binary_notice(struct pc_binaries *binaries, struct pc_binary *binary, const char *format,
                      ...) __attribute__((format(printf, 3, 4)));

/* The address that a loaded binary's own tables use for an offset in its file. */
uint64_t pc_binary_address(const struct pc_binary *binary, uint64_t offset);
struct pc_place pc_binary_place(struct pc_binaries *binaries, struct pc_binary *binary,
                                uint64_t address);
uint32_t pc_binary_frame(struct pc_binaries *binaries, struct pc_binary *binary, const char *name,
                         bool named);
/* A frame that stands for no code, such as "[unknown]". */
uint32_t pc_bare_frame(struct pc_binaries *binaries, const char *name);
uint32_t pc_binary_inlined_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                                 const char *name);
/* For a frame in its binary's arena. False without memory. */
bool pc_frame_give_id(struct pc_binaries *binaries, struct pc_frame *frame);
uint32_t pc_binary_address_frame(struct pc_binaries *binaries, struct pc_binary *binary,
                                 uint64_t address);

/* Frees the binaries that were last used before `epoch`, with their frames. */
void pc_binaries_forget(struct pc_binaries *binaries, uint64_t epoch);
/* Frees the symbols that were consulted longest ago, and before `epoch`, until the rest take at
 * most `bytes`. They are read again for a function that has no frame yet. */
void pc_binaries_trim(struct pc_binaries *binaries, size_t bytes, uint64_t epoch);
/* Frees the frames of all code, for a user that has no sites and no stored names. */
void pc_binaries_forget_frames(struct pc_binaries *binaries);
/* Forgets all that one recording told or led to, except frames and what a build id vouches for. */
void pc_binaries_restart(struct pc_binaries *binaries);
void pc_binaries_free(struct pc_binaries *binaries);

static inline bool pc_binary_in_kernel(const struct pc_binary *binary)
{
    return binary->identity->kind == PC_BINARY_KERNEL || binary->identity->kind == PC_BINARY_MODULE;
}

#endif
