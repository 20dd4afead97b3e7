#include "lib/analysis/symbols/demangle.h"

#include "lib/base/buffer.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>
#include <stdlib.h>

/* A name refers back to its own parts, so 400 bytes of nested templates can mean terabytes. */
enum { LONGEST_NAME = 64 << 10 };

struct output {
    struct pc_buffer text;
    jmp_buf too_long;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref take, void *context);

/* The demanglers have no other way to be stopped, and keep their state on the stack. */
static void take_part(const char *part, size_t length, void *context)
{
    struct output *output = context;
    if (output->text.length + length > LONGEST_NAME)
        longjmp(output->too_long, 1);
    pc_buffer_append(&output->text, part, length);
}

static bool spell_out(demangler *language, const char *mangled, struct output *output)
{
    if (setjmp(output->too_long) == 0)
        if (language(mangled, DMGL_NO_OPTS, take_part, output))
            return true;
    output->text.length = 0;
    return false;
}

/* A version or "@plt" may follow the mangled part. Rust goes first: its old form is valid C++. */
char *pc_demangle(const char *name)
{
    if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
        return strdup(name);
    char *mangled = strndup(name, strcspn(name, "@"));
    if (!mangled)
        return NULL;
    struct output output = {0};
    if (spell_out(rust_demangle_callback, mangled, &output) ||
        spell_out(cplus_demangle_v3_callback, mangled, &output))
        name += strlen(mangled);
    free(mangled);
    pc_buffer_append(&output.text, name, strlen(name));
    char *readable = pc_buffer_string(&output.text);
    if (!readable)
        pc_buffer_free(&output.text);
    return readable;
}
