#include "plugins/probe/registers.h"

#include <elf.h>

static const struct convention {
    unsigned machine;
    enum pc_convention convention;
    const char *type, *result, *caller, *arguments[PC_FUNCTION_ARGUMENTS];
} conventions[] = {
    /* clang-format off */
    {EM_X86_64, PC_CONVENTION_C, "s64", "%ax", "+0(%sp)",
     {"%di", "%si", "%dx", "%cx", "%r8", "%r9"}},
    {EM_X86_64, PC_CONVENTION_GO, "s64", "%ax", "+0(%sp)",
     {"%ax", "%bx", "%cx", "%di", "%si", "%r8"}},
    {EM_X86_64, PC_CONVENTION_SYSTEM_CALL, "s64", "%ax", "+0(%sp)",
     {"+112(%di)", "+104(%di)", "+96(%di)", "+56(%di)", "+72(%di)", "+64(%di)"}},
    {EM_386, PC_CONVENTION_C, "s32", "%ax", "\\0",
     {"+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)"}},
    {EM_AARCH64, PC_CONVENTION_C, "s64", "%x0", "%x30",
     {"%x0", "%x1", "%x2", "%x3", "%x4", "%x5"}},
    {EM_AARCH64, PC_CONVENTION_GO, "s64", "%x0", "%x30",
     {"%x0", "%x1", "%x2", "%x3", "%x4", "%x5"}},
    {EM_AARCH64, PC_CONVENTION_SYSTEM_CALL, "s64", "%x0", "%x30",
     {"+0(%x0)", "+8(%x0)", "+16(%x0)", "+24(%x0)", "+32(%x0)", "+40(%x0)"}},
    /* clang-format on */
};

static void give_field(struct pc_probe_sites *sites, size_t field, const char *type,
                       const char *fetch)
{
    sites->types[field] = type;
    for (size_t i = 0; i < sites->list.count; i++)
        sites->list.items[i].fetches[field] = fetch;
}

void pc_give_frame(struct pc_probe_sites *sites, unsigned machine)
{
    if (machine == EM_AARCH64 || (machine == EM_X86_64 && !sites->hooks_return))
        give_field(sites, PC_FRAME, "u64", "%sp");
}

void pc_give_fields(struct pc_probe_sites *sites, unsigned machine, enum pc_convention convention,
                    bool on_return)
{
    const struct convention *known = NULL;
    for (size_t i = 0; i < PC_COUNT(conventions); i++)
        if (conventions[i].machine == machine && conventions[i].convention == convention)
            known = &conventions[i];
    if (on_return && !sites->hooks_return)
        sites->caller = known ? known->caller : "\\0";
    if (on_return && (known || sites->hooks_return))
        give_field(sites, PC_RETVAL, known ? known->type : "s64",
                   known ? known->result : "$retval");
    else if (!known)
        sites->why_no_fields = "pcollect does not know where this architecture keeps them";
    for (size_t i = 0; known && !on_return && i < PC_FUNCTION_ARGUMENTS; i++)
        give_field(sites, i, known->type, known->arguments[i]);
}
