#include "lib/analysis/symbols/landmarks.h"

#include "lib/base/vector.h"

#include <fnmatch.h>

static bool matches_any(const char *name, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    return false;
}

bool pc_is_stub(const char *name)
{
    static const char *const globs[] = {"*@plt",
                                        "*$plt",
                                        "*$pltgot",
                                        "*$thunk*",
                                        "__*_veneer",
                                        "__AArch64*Thunk_*",
                                        "_PROCEDURE_LINKAGE_TABLE_"};
    return matches_any(name, globs, PC_COUNT(globs));
}

bool pc_is_thread_start(const char *name)
{
    static const char *const globs[] = {"_start",
                                        "_dl_start_user",
                                        "clone",
                                        "clone3",
                                        "__clone",
                                        "__clone3",
                                        "thread_start",
                                        "__start_context",
                                        "runtime.goexit*",
                                        "runtime.mstart",
                                        "runtime.mstart.abi0",
                                        "runtime.rt0_go*"};
    return matches_any(name, globs, PC_COUNT(globs));
}

bool pc_is_trampoline(const char *name)
{
    static const char *const globs[] = {"__restore_rt", "__restore", "__kernel_*sigreturn",
                                        "__start_context"};
    return matches_any(name, globs, PC_COUNT(globs));
}
