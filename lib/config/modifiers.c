#include "lib/config/spec.h"

#include "lib/base/error.h"

#include <string.h>

enum { MOST_PRECISE = 3 };

static const char flag_letters[] = "ukhIGHDeSWP"; /* in the order of enum pc_modifier */

static int check_precision(const struct pc_modifiers *modifiers, struct pcollect_error *error)
{
    if (modifiers->precise > MOST_PRECISE)
        return pc_fail(error, -EINVAL, "the modifier 'p' can be given at most three times");
    return 0;
}

int pc_modifiers_parse(const char *letters, size_t length, struct pc_modifiers *modifiers,
                       struct pcollect_error *error)
{
    *modifiers = (struct pc_modifiers){0};
    if (!length)
        return pc_fail(error, -EINVAL, "a modifier, such as u or k, must follow the ':'");
    for (size_t i = 0; i < length; i++) {
        const char *known = memchr(flag_letters, letters[i], sizeof(flag_letters) - 1);
        unsigned flag = known ? 1u << (known - flag_letters) : 0;
        if (letters[i] == 'p')
            modifiers->precise++;
        else if (!known)
            return pc_fail(error, -EINVAL,
                           "unknown modifier in '%.*s'; the modifiers are u k h I G H D e S W p P",
                           length < 64 ? (int)length : 64, letters);
        else if (modifiers->flags & flag)
            return pc_fail(error, -EINVAL, "the modifier '%c' is given twice", letters[i]);
        modifiers->flags |= flag;
    }
    return check_precision(modifiers, error);
}

size_t pc_modifiers_split(const char *name, size_t length, struct pc_modifiers *modifiers)
{
    const char *colon = memrchr(name, ':', length);
    size_t before = colon ? (size_t)(colon - name) : length;
    if (colon && pc_modifiers_parse(colon + 1, length - before - 1, modifiers, NULL) == 0)
        return before;
    *modifiers = (struct pc_modifiers){0};
    return length;
}

int pc_modifiers_merge(struct pc_modifiers *own, struct pc_modifiers outer, bool leader,
                       struct pcollect_error *error)
{
    if (!leader)
        outer.flags &= ~(unsigned)(PC_MODIFIER_PINNED | PC_MODIFIER_EXCLUSIVE);
    own->flags |= outer.flags;
    own->precise += outer.precise;
    return check_precision(own, error);
}

void pc_modifiers_apply(struct pc_modifiers modifiers, struct perf_event_attr *attr)
{
    unsigned flags = modifiers.flags;
    if (flags & PC_MODIFIER_LEVELS) {
        attr->exclude_user = !(flags & PC_MODIFIER_USER);
        attr->exclude_kernel = !(flags & PC_MODIFIER_KERNEL);
        attr->exclude_hv = !(flags & PC_MODIFIER_HYPERVISOR);
    }
    if (flags & (PC_MODIFIER_GUEST | PC_MODIFIER_HOST)) {
        attr->exclude_guest = !(flags & PC_MODIFIER_GUEST);
        attr->exclude_host = !(flags & PC_MODIFIER_HOST);
    }
    if (flags & PC_MODIFIER_NOT_IDLE)
        attr->exclude_idle = 1;
    if (flags & PC_MODIFIER_PINNED)
        attr->pinned = 1;
    if (flags & PC_MODIFIER_EXCLUSIVE)
        attr->exclusive = 1;
    if (modifiers.precise)
        attr->precise_ip = modifiers.precise;
}
