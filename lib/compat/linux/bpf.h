/* What we use of that which bpf.h gained between Linux 4.18 and 5.12. */
#ifndef LIB_COMPAT_LINUX_BPF_H
#define LIB_COMPAT_LINUX_BPF_H

#define bpf_pidns_info system_bpf_pidns_info
#include_next <linux/bpf.h>
#undef bpf_pidns_info

struct bpf_pidns_info {
    __u32 pid, tgid;
};

#ifndef BPF_PSEUDO_MAP_VALUE
#define BPF_PSEUDO_MAP_VALUE 2
#endif
#ifndef BPF_F_TEST_RUN_ON_CPU
#define BPF_F_TEST_RUN_ON_CPU (1U << 0)
#endif

/* The atomic instructions are the newest of all, so a header with them has the rest. */
#ifndef BPF_CMPXCHG
#define BPF_ATOMIC 0xc0
#define BPF_FETCH 0x01
#define BPF_XCHG (0xe0 | BPF_FETCH)
#define BPF_CMPXCHG (0xf0 | BPF_FETCH)

#undef BPF_F_MMAPABLE /* a macro in Linux 5.5 and 5.6 */
#define BPF_F_MMAPABLE (1U << 10)
#define BPF_FUNC_get_ns_current_pid_tgid 120
#define BPF_FUNC_ringbuf_output 130
#define BPF_FUNC_ringbuf_query 134
#define BPF_MAP_TYPE_RINGBUF 27
#define BPF_RB_AVAIL_DATA 0
#define BPF_RB_NO_WAKEUP (1U << 0)
#define BPF_RB_FORCE_WAKEUP (1U << 1)
#define BPF_RINGBUF_BUSY_BIT (1U << 31)
#define BPF_RINGBUF_HDR_SZ 8
#endif

#endif
