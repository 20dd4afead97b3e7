#include "lib/breakdown/keys.h"

#include "lib/breakdown/syscall_names.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { MINOR_BITS = 20 }; /* of the kernel's own dev_t */

int pc_breakdown_shape_quantity(struct pc_arena *arena, const struct pc_breakdown *breakdown,
                                struct pcollect_quantity *quantity)
{
    const char **by = PC_NEW(arena, const char *, breakdown->key_count);
    if (!by)
        return -ENOMEM;
    for (size_t i = 0; i < breakdown->key_count; i++)
        by[i] = breakdown->keys[i].name;
    quantity->by = by;
    quantity->by_count = breakdown->key_count;
    if (breakdown->is_signed)
        quantity->flags |= PCOLLECT_QUANTITY_SIGNED;
    if (breakdown->measure == PC_MEASURE_HISTOGRAM)
        quantity->flags |= PCOLLECT_QUANTITY_HISTOGRAM;
    return 0;
}

static void append_device(struct pc_buffer *text, uint64_t device, int sysfs)
{
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof(path), "dev/block/%" PRIu64 ":%" PRIu64, device >> MINOR_BITS,
             device & ((1 << MINOR_BITS) - 1));
    ssize_t length = sysfs < 0 ? -1 : readlinkat(sysfs, path, target, sizeof(target) - 1);
    if (length > 0)
        target[length] = '\0';
    const char *whole = length > 0 ? target : path, *slash = strrchr(whole, '/');
    pc_buffer_text(text, slash ? slash + 1 : whole);
}

static void append_bytes(struct pc_buffer *text, enum pc_key_style style,
                         const struct pc_key_value *value)
{
    char address[INET6_ADDRSTRLEN];
    bool is_ip = style == PC_STYLE_IP &&
                 (value->size == sizeof(struct in_addr) || value->size == sizeof(struct in6_addr));
    if (is_ip && inet_ntop(value->size == sizeof(struct in_addr) ? AF_INET : AF_INET6, value->bytes,
                           address, sizeof(address))) {
        pc_buffer_text(text, address);
        return;
    }
    for (size_t i = 0; i < value->size; i++)
        pc_buffer_printf(text, "%02x", ((const unsigned char *)value->bytes)[i]);
}

/* False for a key that is shown as a number. */
static bool append_key(struct pc_buffer *text, const struct pc_key_description *key,
                       const struct pc_key_value *value, int sysfs)
{
    if (key->kind == PC_FIELD_TEXT)
        pc_buffer_append(text, value->bytes, value->size);
    else if (key->kind == PC_FIELD_ARRAY)
        append_bytes(text, key->style, value);
    else if (key->style == PC_STYLE_SYSCALL)
        pc_append_syscall_name(text, value->number);
    else if (key->style == PC_STYLE_DEVICE)
        append_device(text, value->number, sysfs);
    else if (key->style == PC_STYLE_HEX)
        pc_buffer_printf(text, "0x%" PRIx64, value->number);
    else
        return false;
    pc_buffer_char(text, '\0');
    return true;
}

int pc_keys_show(const struct pc_breakdown *breakdown, const struct pc_key_value *values, int sysfs,
                 struct pc_buffer *texts, struct pcollect_key *keys)
{
    size_t starts[PC_MOST_KEYS];
    texts->length = 0;
    texts->failed = false;
    for (size_t i = 0; i < breakdown->key_count; i++) {
        starts[i] = texts->length;
        if (!append_key(texts, &breakdown->keys[i], &values[i], sysfs))
            starts[i] = SIZE_MAX;
    }
    if (texts->failed)
        return -ENOMEM;
    for (size_t i = 0; i < breakdown->key_count; i++) {
        keys[i] = (struct pcollect_key){.name = breakdown->keys[i].name};
        if (starts[i] != SIZE_MAX) {
            keys[i].text = texts->data + starts[i];
        } else {
            keys[i].number = values[i].number;
            keys[i].is_signed = breakdown->keys[i].is_signed;
        }
    }
    return 0;
}
