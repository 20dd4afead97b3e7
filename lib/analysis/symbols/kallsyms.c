#include "lib/analysis/symbols/kallsyms.h"

#include "lib/base/ascii.h"
#include "lib/base/file.h"
#include "lib/base/signals.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PAGE = 4096, READ_SIZE = 1 << 16, LARGEST_FUNCTION = 1 << 17 };

static struct pc_symbols *table_of(struct pc_kallsyms *list, const char *module)
{
    for (size_t i = list->modules.count; i-- > 0;)
        if (strncmp(list->modules.items[i].name, module, PC_MODULE_NAME_SIZE - 1) == 0)
            return &list->modules.items[i].symbols;
    struct pc_module_symbols added = {0};
    snprintf(added.name, sizeof(added.name), "%s", module);
    if (PC_PUSH(&list->modules, added) < 0)
        return NULL;
    return &list->modules.items[list->modules.count - 1].symbols;
}

/* Eight digits at once: a loop over them took half of the time that parsing the list takes. */
static uint64_t hex_word(const char *digits)
{
    uint64_t word;
    memcpy(&word, digits, sizeof(word));
    word = be64toh(word);
    word = (word & 0x0f0f0f0f0f0f0f0f) + (word >> 6 & 0x0101010101010101) * 9;
    word = (word | word >> 4) & 0x00ff00ff00ff00ff;
    word = (word | word >> 8) & 0x0000ffff0000ffff;
    return (uint32_t)(word | word >> 16);
}

#define STARTS(name, length, prefix)                                                               \
    ((length) >= strlen(prefix) && memcmp(name, prefix, strlen(prefix)) == 0)

static void add_symbol(struct pc_kallsyms *list, struct pc_symbols *table, uint64_t address,
                       const char *name, size_t length)
{
    if (!list->text && length == strlen("_text") && STARTS(name, length, "_text"))
        list->text = address;
    else if (!list->stext && length == strlen("_stext") && STARTS(name, length, "_stext"))
        list->stext = address;
    /* With control-flow integrity every function has one, whose name would double the list. */
    if (STARTS(name, length, PC_PREAMBLE))
        length = strlen(PC_PREAMBLE);
    /* Nothing runs in the padding before a function, and it is up to half of the list. */
    if (*name != '$' && !STARTS(name, length, "__pfx_"))
        pc_symbols_add(table, address, LARGEST_FUNCTION, PC_RANK_LATEST, name, length);
}

/* "ADDRESS TYPE NAME", then a tab and "[MODULE]" if there is one. The address has 8 or 16 digits.
 */
static void parse_line(struct pc_kallsyms *list, char *line, char *end)
{
    end -= end > line && end[-1] == '\r';
    size_t digits = end - line > 8 && line[8] == ' ' ? 8 : 16;
    if ((size_t)(end - line) <= digits + 3 || line[digits] != ' ' || line[digits + 2] != ' ')
        return;
    char type = pc_lower(line[digits + 1]), *name = line + digits + 3;
    uint64_t address = digits == 8 ? hex_word(line) : hex_word(line) << 32 | hex_word(line + 8);
    if (!address || (type != 't' && type != 'w'))
        return;
    char *tab = end[-1] == ']' ? memchr(name, '\t', (size_t)(end - name)) : NULL;
    *end = '\0';
    struct pc_symbols *table = tab ? table_of(list, tab + 1) : &list->core;
    if (table)
        add_symbol(list, table, address, name, (size_t)((tab ?: end) - name));
    else
        list->error = -ENOMEM;
}

/* A line that fills the whole buffer ends the list. */
static int parse_file(struct pc_kallsyms *list, int fd)
{
    char *buffer = malloc(READ_SIZE + 1);
    if (!buffer)
        return -ENOMEM;
    size_t held = 0;
    ssize_t length = 0;
    while (!list->abandoned && (length = read(fd, buffer + held, READ_SIZE - held)) > 0) {
        char *line = buffer, *filled = buffer + held + length;
        for (char *end; (end = memchr(line, '\n', (size_t)(filled - line))); line = end + 1)
            parse_line(list, line, end);
        held = (size_t)(filled - line);
        memmove(buffer, line, held);
    }
    int result = length < 0 ? -errno : 0;
    parse_line(list, buffer, buffer + held);
    free(buffer);
    return result ?: list->error;
}

/* The list has no sizes, and other code may lie beyond the page of the last symbol. */
static void finish(struct pc_kallsyms *list, struct pc_symbols *table)
{
    pc_symbols_sort(table);
    if (table->out_of_memory)
        list->error = -ENOMEM;
    for (size_t i = 0; i < table->list.count; i++) {
        struct pc_symbol *symbol = &table->list.items[i];
        if (symbol->size == LARGEST_FUNCTION)
            symbol->size = PAGE - symbol->start % PAGE;
    }
}

static void *read_list(void *context)
{
    struct pc_kallsyms *list = context;
    int fd = open(list->path, O_RDONLY | O_CLOEXEC);
    list->error = fd < 0 ? -errno : parse_file(list, fd);
    pc_close(&fd);
    finish(list, &list->core);
    for (size_t i = 0; i < list->modules.count; i++)
        finish(list, &list->modules.items[i].symbols);
    list->finished = true;
    return NULL;
}

void pc_kallsyms_start(struct pc_kallsyms *list, const char *path, bool in_thread)
{
    if (list->path)
        return;
    list->path = path;
    list->reading = in_thread && pc_start_thread(&list->thread, NULL, read_list, list) == 0;
    if (!list->reading)
        read_list(list);
}

void pc_kallsyms_wait(struct pc_kallsyms *list)
{
    if (list->reading)
        pthread_join(list->thread, NULL);
    list->reading = false;
}

void pc_kallsyms_free(struct pc_kallsyms *list)
{
    list->abandoned = true;
    pc_kallsyms_wait(list);
    pc_symbols_free(&list->core);
    for (size_t i = 0; i < list->modules.count; i++)
        pc_symbols_free(&list->modules.items[i].symbols);
    free(list->modules.items);
}
