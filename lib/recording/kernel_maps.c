#include "lib/recording/kernel_maps.h"

#include "lib/base/modules.h"
#include "lib/recording/capture.h"
#include "lib/recording/record_build.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* The end of the kernel's text is at the far end of /proc/kallsyms, which takes long to read. */
#define LONGEST_KERNEL (UINT64_C(128) << 20)

struct kernel {
    struct pc_buffer *out;
    uint64_t event_id;
    uint64_t start, length;
    char name[64];
};

/* The start stays 0 if the addresses are hidden from this user. */
static void find_text(struct kernel *kernel)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024];
    while (symbols && fgets(line, sizeof line, symbols)) {
        char *type;
        uint64_t address = strtoull(line, &type, 16);
        if (strlen(type) < 3 || (type[1] != 'T' && type[1] != 't'))
            continue;
        type[strcspn(type, "\n")] = '\0';
        /* They come by address. Of the names for the start, viewers prefer _text. */
        if (kernel->start ? address > kernel->start : !address)
            break;
        if (strcmp(type + 3, "_text") == 0 || (!kernel->start && strcmp(type + 3, "_stext") == 0)) {
            kernel->start = address;
            snprintf(kernel->name, sizeof kernel->name, PC_KERNEL_NAME "%.8s", type + 3);
        }
    }
    if (symbols)
        fclose(symbols);
}

static int put_map(const struct kernel *kernel, const char *name, uint64_t start, uint64_t length,
                   uint64_t offset)
{
    struct pc_buffer *out = kernel->out;
    size_t record = pc_record_begin(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
    pc_put_u32(out, (uint32_t)-1);
    pc_put_u32(out, 0);
    pc_put_u64(out, start);
    pc_put_u64(out, length);
    pc_put_u64(out, offset);
    pc_put_text(out, name);
    return pc_record_end(out, record, &(struct pc_sample_id){.id = kernel->event_id}) ? 0 : -ENOMEM;
}

static int put_module(void *context, const char *name, uint64_t start, uint64_t size)
{
    struct kernel *kernel = context;
    return start ? put_map(kernel, name, start, size, 0) : 0;
}

static int stop_short_of_module(void *context, const char *name, uint64_t start, uint64_t size)
{
    struct kernel *kernel = context;
    (void)name;
    (void)size;
    if (start > kernel->start && start - kernel->start < kernel->length)
        kernel->length = start - kernel->start;
    return 0;
}

int pc_record_kernel_maps(struct pc_buffer *out, uint64_t event_id)
{
    struct kernel kernel = {.out = out, .event_id = event_id, .length = LONGEST_KERNEL};
    find_text(&kernel);
    if (!kernel.start)
        return 0;
    return pc_visit_modules(stop_short_of_module, &kernel)
                     ?: put_map(&kernel, kernel.name, kernel.start, kernel.length, kernel.start)
                            ?: pc_visit_modules(put_module, &kernel);
}
