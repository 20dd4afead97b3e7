#include "cli/view/symbols/kallsyms.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum { PAGE = 4096, READ_SIZE = 1 << 16, LARGEST_FUNCTION = 1 << 17 };

static struct pc_symbols *table_of(struct pc_kallsyms *list, const char *module)
{
    for (size_t i = list->modules.count; i-- > 0;)
        if (strncmp(list->modules.items[i].name, module, PC_MODULE_NAME_SIZE - 1) == 0)
            return &list->modules.items[i].symbols;
    struct pc_module_symbols added = {0};
    snprintf(added.name, sizeof(added.name), "%s", module);
    PC_APPEND(&list->modules, added);
    return &list->modules.items[list->modules.count - 1].symbols;
}

/* "ADDRESS TYPE NAME", then a tab and "[MODULE]" if there is one. */
static void parse_line(struct pc_kallsyms *list, char *line)
{
    /* strtoull would add a sixth to the time of the whole list, which reports wait for. */
    char *rest = line;
    uint64_t address = 0;
    for (; *rest > ' '; rest++)
        address = address << 4 | (uint64_t)((*rest & 0xf) + (*rest >> 6) * 9);
    if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return;
    char *name = rest + 3, *module = NULL;
    size_t length = strcspn(name, "\t\r\n");
    if (name[length] == '\t') {
        module = name + length + 1;
        module[strcspn(module, "\r\n")] = '\0';
    }
    name[length] = '\0';
    if (!list->text && strcmp(name, "_text") == 0)
        list->text = address;
    else if (!list->stext && strcmp(name, "_stext") == 0)
        list->stext = address;
    /* With control-flow integrity, every function has one, and their names would double the list.
     */
    if (strncmp(name, PC_PREAMBLE, strlen(PC_PREAMBLE)) == 0)
        length = strlen(PC_PREAMBLE);
    /* Nothing runs in the padding before a function, and it is up to half of the list. */
    if (*name != '$' && strncmp(name, "__pfx_", 6) != 0)
        pc_symbols_add(module ? table_of(list, module) : &list->core, address, LARGEST_FUNCTION,
                       PC_RANK_LATEST, name, length);
}

/* The list has no sizes, and other code may lie beyond the page of the last symbol. */
static void finish(struct pc_symbols *table)
{
    pc_symbols_sort(table);
    for (size_t i = 0; i < table->list.count; i++) {
        struct pc_symbol *symbol = &table->list.items[i];
        if (symbol->size == LARGEST_FUNCTION)
            symbol->size = PAGE - symbol->start % PAGE;
    }
}

static void *read_list(void *context)
{
    struct pc_kallsyms *list = context;
    char line[1024], *buffer = pc_must(malloc(READ_SIZE));
    FILE *file = fopen(list->path, "re");
    list->error = file ? 0 : -errno;
    if (file) {
        setvbuf(file, buffer, _IOFBF, READ_SIZE);
        while (!list->abandoned && fgets_unlocked(line, sizeof(line), file))
            parse_line(list, line);
        fclose(file);
    }
    free(buffer);
    finish(&list->core);
    for (size_t i = 0; i < list->modules.count; i++)
        finish(&list->modules.items[i].symbols);
    list->finished = true;
    return NULL;
}

void pc_kallsyms_start(struct pc_kallsyms *list, const char *path)
{
    if (list->path)
        return;
    list->path = path;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    list->reading = pthread_create(&list->thread, NULL, read_list, list) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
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
