#include "plugins/probe/placing.h"

#include <inttypes.h>

enum {
    GO_STACK_CHECK = 8, /* instructions, at most */
    NEIGHBOURHOOD = 4096
};

int pc_place_at(struct pc_placing *placing, uint64_t address)
{
    const struct pcollect_host *host = placing->code->host;
    struct pc_probe_site site = {0};
    if (!pc_code_file_offset(placing->code, address, PF_X, &site.offset))
        return host->fail(host, -ENOENT, "the file has no code at address %#" PRIx64, address);
    return pc_sites_add(host, placing->sites, &site);
}

static int list(struct pc_placing *placing, const struct pc_code_symbol *symbol)
{
    return pc_code_list(placing->code, symbol->address, symbol->size);
}

static const struct pc_copy *copy_at(const struct pc_placing *placing, uint64_t address)
{
    for (size_t i = 0; i < placing->copies.count; i++)
        if (pc_symbol_holds(placing->copies.items[i].symbol, address))
            return &placing->copies.items[i];
    return NULL;
}

/* One constructor or destructor of C++ has several symbols, such as D0 and D2, that differ in that
 * digit alone. */
static bool are_variants(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return pc_is_mangled(a) && at && a[at] && b[at] && strchr("CD", a[at - 1]) &&
           strcmp(a + at + 1, b + at + 1) == 0;
}

/* Whether `outer` leaves the rest of a call to `inner`, as opposed to calling the function anew. */
static bool may_hand_on(const struct pc_copy *outer, const struct pc_copy *inner)
{
    if (outer == inner)
        return false;
    return inner->kind == PC_COPY_PART ? outer->kind != PC_COPY_PART
                                       : are_variants(outer->symbol->name, inner->symbol->name);
}

/* Returns the kinds of flow, as bits, by which other copies hand calls on to `inner`, or a negative
 * errno. Code that cannot be read is taken to do so. */
static int ways_into(struct pc_placing *placing, const struct pc_copy *inner)
{
    int ways = 0;
    for (size_t i = 0; i < placing->copies.count; i++) {
        if (!may_hand_on(&placing->copies.items[i], inner))
            continue;
        int result = list(placing, placing->copies.items[i].symbol);
        if (result < 0)
            return result;
        if (result == 0 && inner->kind == PC_COPY_PART)
            ways |= 1 << PC_FLOW_CALL;
        for (size_t j = 0; j < placing->code->listing.count; j++)
            if (placing->code->listing.items[j].target == inner->symbol->address)
                ways |= 1 << placing->code->listing.items[j].flow;
    }
    return ways;
}

static int note_uncounted_copy(struct pc_placing *placing, const struct pc_copy *copy)
{
    return pc_sites_note_flaw(placing->sites,
                              "calls that go straight to the compiler's copy %.200s cannot all be "
                              "counted",
                              copy->symbol->name);
}

/* A probe on `inner` would count once more the calls that are handed on to it. The others are
 * counted where they are made. That does not work for returns. */
static int place_on_direct_calls(struct pc_placing *placing, const struct pc_copy *inner,
                                 bool for_returns)
{
    const struct pc_code *code = placing->code;
    placing->on_callers = true;
    int result =
        pc_can_decode(code->file.header.e_machine) ? 0 : note_uncounted_copy(placing, inner);
    for (size_t i = 0; result >= 0 && i < code->symbols.count; i++) {
        const struct pc_code_symbol *caller = &code->symbols.items[i];
        const struct pc_copy *copy = copy_at(placing, caller->address);
        if (copy && may_hand_on(copy, inner))
            continue;
        result = list(placing, caller);
        for (size_t j = 0; result >= 0 && j < code->listing.count; j++) {
            struct pc_instruction call = code->listing.items[j];
            if (call.target != inner->symbol->address ||
                (copy == inner && call.flow != PC_FLOW_CALL))
                continue;
            result = for_returns || call.flow == PC_FLOW_BRANCH
                         ? note_uncounted_copy(placing, inner)
                         : pc_place_at(placing, call.address);
        }
    }
    return result < 0 ? result : 0;
}

/* Whether the listing, from `address`, runs straight into a jump back to its own start. */
static bool starts_over(const struct pc_code *code, uint64_t address)
{
    for (size_t i = 0; i < code->listing.count; i++) {
        const struct pc_instruction *instruction = &code->listing.items[i];
        if (instruction->address >= address && instruction->flow >= PC_FLOW_STOP &&
            instruction->flow != PC_FLOW_CALL)
            return instruction->flow == PC_FLOW_JUMP &&
                   instruction->target == code->listing.items[0].address;
    }
    return false;
}

/* A Go function that finds its stack too small has that grown, and then starts again. */
static uint64_t after_stack_check(const struct pc_code *code, uint64_t entry)
{
    for (size_t i = 0; i < GO_STACK_CHECK && i < code->listing.count; i++) {
        const struct pc_instruction *instruction = &code->listing.items[i];
        if (instruction->flow == PC_FLOW_BRANCH && starts_over(code, instruction->target))
            entry = instruction->address + instruction->length;
    }
    return entry;
}

static int place_on_entry(struct pc_placing *placing, const struct pc_code_symbol *symbol)
{
    const struct pc_code *code = placing->code;
    uint64_t entry = symbol->address + symbol->local_entry;
    int result = list(placing, symbol);
    if (placing->is_go)
        entry = after_stack_check(code, entry);
    for (size_t i = 0; result >= 0 && i < code->listing.count; i++)
        if (code->listing.items[i].target == entry && code->listing.items[i].flow != PC_FLOW_CALL)
            result = pc_sites_note_flaw(placing->sites,
                                        "%.200s loops back to its first instruction, so each turn "
                                        "is counted as a call",
                                        placing->function);
    return result < 0 ? result : pc_place_at(placing, entry);
}

static int place_on_entries(struct pc_placing *placing, bool for_returns)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < placing->copies.count; i++) {
        const struct pc_copy *copy = &placing->copies.items[i];
        if (copy->kind == PC_COPY_COLD)
            continue;
        int ways = ways_into(placing, copy);
        result = ways < 0 ? ways
                 : ways   ? place_on_direct_calls(placing, copy, for_returns)
                          : place_on_entry(placing, copy->symbol);
    }
    return result;
}

int pc_place_on_calls(struct pc_placing *placing)
{
    return place_on_entries(placing, false);
}

/* Hand-written functions may jump into the middle of a neighbour, and leave by its return. 1 if
 * none does, 0 if one does, or a negative errno. */
static int has_no_side_entry(struct pc_placing *placing, const struct pc_code_symbol *symbol)
{
    const struct pc_code *code = placing->code;
    const struct pc_code_symbol *other = symbol, *end = code->symbols.items + code->symbols.count;
    while (other > code->symbols.items && symbol->address - other[-1].address < NEIGHBOURHOOD)
        other--;
    for (; other < end && other->address < symbol->address + symbol->size + NEIGHBOURHOOD;
         other++) {
        if (other->address != symbol->address && pc_symbol_holds(symbol, other->address) &&
            other->size)
            return 0;
        enum pc_copy_kind kind;
        pc_copy_stem(other->name, &kind);
        if (kind == PC_COPY_COLD || copy_at(placing, other->address))
            continue;
        int result = list(placing, other);
        if (result < 0)
            return result;
        for (size_t i = 0; i < code->listing.count; i++)
            if (code->listing.items[i].target != symbol->address &&
                pc_symbol_holds(symbol, code->listing.items[i].target))
                return 0;
    }
    return 1;
}

static bool leaves_unseen(const struct pc_placing *placing,
                          const struct pc_instruction *instruction, enum pc_flow before)
{
    if (instruction->flow == PC_FLOW_JUMP || instruction->flow == PC_FLOW_BRANCH)
        return !copy_at(placing, instruction->target);
    /* Go's compiler computes a jump only for a switch. */
    return instruction->flow == PC_FLOW_ANYWHERE && before != PC_FLOW_ADDS && !placing->is_go;
}

/* Returns 1 if its return instructions are its only way back to the caller, 0 if it may also end by
 * jumping to another function, or a negative errno. */
static int place_on_return_instructions(struct pc_placing *placing, const struct pc_copy *copy)
{
    const struct pc_code *code = placing->code;
    enum pc_flow before = PC_FLOW_ON;
    int result = copy->kind == PC_COPY_COLD ? 1 : has_no_side_entry(placing, copy->symbol);
    if (result <= 0 || (result = list(placing, copy->symbol)) <= 0)
        return result;
    /* An entry probe on the same instruction might fire after the return's. */
    if (code->listing.items[0].flow == PC_FLOW_RETURN && copy->kind != PC_COPY_COLD &&
        !placing->is_go)
        return 0;
    for (size_t i = 0; i < code->listing.count; before = code->listing.items[i++].flow) {
        const struct pc_instruction *instruction = &code->listing.items[i];
        if (leaves_unseen(placing, instruction, before))
            return 0;
        if (instruction->flow == PC_FLOW_RETURN &&
            (result = pc_place_at(placing, instruction->address)) < 0)
            return result;
    }
    /* Otherwise it may run on into the next function, which compiled code never does. */
    return (before >= PC_FLOW_STOP && before != PC_FLOW_BRANCH) || placing->is_go ||
           pc_is_mangled(copy->symbol->name);
}

static int try_return_instructions(struct pc_placing *placing)
{
    int result = 1;
    for (size_t i = 0; result > 0 && i < placing->copies.count; i++) {
        const struct pc_copy *copy = &placing->copies.items[i];
        int ways = copy->kind == PC_COPY_COLD ? 0 : ways_into(placing, copy);
        if (ways < 0)
            return ways;
        if (!(ways & 1 << PC_FLOW_CALL))
            result = place_on_return_instructions(placing, copy);
        else if (ways != 1 << PC_FLOW_CALL) /* it returns for some calls, and not for others */
            result = 0;
        else
            result = place_on_direct_calls(placing, copy, true) ?: 1;
    }
    return result;
}

static bool may_be_unwound(struct pc_placing *placing)
{
    GElf_Shdr header;
    const struct pc_code *code = placing->code;
    bool throws = pc_elf_section(&placing->code->file, ".gcc_except_table", &header);
    for (size_t i = 0; !throws && i < code->symbols.count; i++)
        throws = pc_after(code->symbols.items[i].name, "__cxa_throw");
    for (size_t i = 0; throws && i < placing->copies.count; i++) {
        const struct pc_code_symbol *symbol = placing->copies.items[i].symbol;
        if ((pc_is_mangled(symbol->name) || pc_is_stub(symbol->name) || !*symbol->name) &&
            !(list(placing, symbol) > 0 && code->listing.items[0].flow == PC_FLOW_RETURN))
            return true;
    }
    return false;
}

static bool keeps_return_address(const struct pc_placing *placing)
{
    const char *name = placing->function + strspn(placing->function, "_");
    return pc_is_among(name, strcspn(name, "@"), "setjmp sigsetjmp getcontext swapcontext vfork",
                       ' ');
}

/* The kernel's own return probe swaps the return address on the stack. That breaks whatever walks
 * the stack, and works for only 64 nested calls, so it is the last resort. */
int pc_place_on_returns(struct pc_placing *placing)
{
    const struct pcollect_host *host = placing->code->host;
    int result = try_return_instructions(placing);
    if (result > 0 && !placing->sites->list.count)
        return host->fail(host, -ENOENT, "'%s' never returns", placing->function);
    if (result != 0)
        return result < 0 ? result : 0;
    if (keeps_return_address(placing))
        return host->fail(host, -ENOENT,
                          "'%s' keeps its return address for later, so a return probe there would "
                          "crash the program",
                          placing->function);
    if (placing->code->has_go || may_be_unwound(placing))
        return host->fail(host, -ENOENT,
                          "'%s' may end without a return instruction of its own, and the kernel's "
                          "way to catch that crashes %s: probe its entry, or its caller's return",
                          placing->function,
                          placing->code->has_go
                              ? "a Go program when its stack grows"
                              : "the program when an exception or panic passes through");
    placing->sites->list.count = 0;
    placing->sites->flaw = NULL;
    placing->sites->hooks_return = true;
    return place_on_entries(placing, true);
}
