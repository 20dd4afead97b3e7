#include "plugins/probe/breakpoint.h"

#include "lib/base/number.h"

#include <linux/hw_breakpoint.h>

/* The length that the kernel wants for a breakpoint on an instruction. */
#if defined(__aarch64__) || defined(__loongarch__)
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#else
#define INSTRUCTION_LENGTH sizeof(long)
#endif

static uint32_t parse_access(const char *text)
{
    if (!text || pc_is_among(text, strlen(text), "rw wr", ' '))
        return HW_BREAKPOINT_RW;
    if (strlen(text) != 1)
        return HW_BREAKPOINT_EMPTY;
    return *text == 'r'   ? HW_BREAKPOINT_R
           : *text == 'w' ? HW_BREAKPOINT_W
           : *text == 'x' ? HW_BREAKPOINT_X
                          : HW_BREAKPOINT_EMPTY;
}

int pc_breakpoint_claim(const struct pcollect_host *host, char *text,
                        struct pcollect_event_sink *sink)
{
    char *length_text = strsep(&text, ":");
    const char *address_text = strsep(&length_text, "/");
    uint32_t access = parse_access(text);
    uint64_t address, length = access == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
    if (pc_parse_u64(address_text, &address) < 0)
        return host->fail(host, -EINVAL, "a breakpoint needs an address, as in mem:0x601040/8:w");
    if (length_text && (pc_parse_u64(length_text, &length) < 0 || !length))
        return host->fail(host, -EINVAL, "a breakpoint's length is a number of bytes, not '%s'",
                          length_text);
    if (access == HW_BREAKPOINT_EMPTY)
        return host->fail(host, -EINVAL, "a breakpoint's access is r, w, rw or x, not '%s'", text);
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = access,
                                   .bp_addr = address,
                                   .bp_len = length};
    bool kernel_address = address > INT64_MAX;
    struct pcollect_event event = {.pmu = "breakpoint",
                                   .attr = &attr,
                                   .flags = PCOLLECT_EVENT_SOFTWARE |
                                            (kernel_address ? PCOLLECT_EVENT_KERNEL_ONLY : 0)};
    return pc_claim(sink, &event);
}

int pc_breakpoint_explain(const struct pcollect_host *host, int code)
{
    if (code == -ENOSPC)
        return host->fail(host, -ENODEV, "the CPU has no debug register left (most have four)");
    if (code == -ENOENT)
        return host->fail(host, -ENODEV, "this kernel has no hardware breakpoints");
    if (code == -EINVAL || code == -EOPNOTSUPP)
        return host->fail(host, -ENODEV,
                          "the CPU cannot watch this: most take 1, 2, 4 or 8 bytes at a multiple "
                          "of that length, and x86 cannot watch reads without writes");
    return 0;
}
