#include "plugins/shared/functions.h"

#include "lib/base/file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_LIST = 256 << 20 };

/* What architectures put before the names of their native system calls. */
static const char entry_prefixes[][12] = {"__x64_", "__arm64_", "__s390x_", "__riscv_", "__ia32_"};

/* A line is "NAME [MODULE]", after "ADDRESS TYPE " in kallsyms. */
static int add_line(struct pc_functions *functions, char *line, enum pc_function_list kind)
{
    uint64_t address = 0;
    if (kind == PC_LIST_KALLSYMS) {
        address = strtoull(line, &line, 16);
        if (strlen(line) < strlen(" t x") || !strchr("tTwW", line[1]))
            return 0;
        line += strlen(" t ");
    }
    const char *name = strsep(&line, " \t"), *module = line ? strchr(line, '[') : NULL;
    if (module)
        *strchrnul(line, ']') = '\0';
    if (!*name || pc_after(name, "__ftrace_invalid_address") || pc_after(name, "__pfx_"))
        return 0;
    return PC_PUSH(&functions->all, (struct pc_function){name, module ? module + 1 : "", address});
}

int pc_functions_read(struct pc_functions *functions, int fd, enum pc_function_list kind)
{
    if (fd < 0)
        return fd;
    int result = pc_read_all(fd, &functions->text, LARGEST_LIST);
    close(fd);
    for (char *rest = functions->text.data; result == 0 && rest;)
        result = add_line(functions, strsep(&rest, "\n"), kind);
    if (result < 0)
        pc_functions_free(functions);
    return result;
}

void pc_functions_free(struct pc_functions *functions)
{
    pc_buffer_free(&functions->text);
    free(functions->all.items);
    *functions = (struct pc_functions){0};
}

bool pc_function_matches(const char *pattern, const char *name)
{
    size_t plain = strcspn(pattern, "*?[\\");
    if (!pattern[plain])
        return strcmp(pattern, name) == 0;
    return strncmp(pattern, name, plain) == 0 && fnmatch(pattern, name, 0) == 0;
}

static bool find_with_prefix(const struct pc_functions *functions, const char *prefix,
                             const char *pattern, char found[PC_LONGEST_FUNCTION])
{
    if (snprintf(found, PC_LONGEST_FUNCTION, "%s%s", prefix, pattern) >= PC_LONGEST_FUNCTION)
        return false;
    for (size_t i = 0; i < functions->all.count; i++)
        if (pc_function_matches(found, functions->all.items[i].name))
            return true;
    return false;
}

bool pc_functions_find(const struct pc_functions *functions, const char *pattern,
                       char found[PC_LONGEST_FUNCTION])
{
    /* The prefixed name goes first: "sys_*" also matches a few functions that are no calls. */
    for (size_t i = 0; pc_after(pattern, "sys_") && i < PC_COUNT(entry_prefixes); i++)
        if (find_with_prefix(functions, entry_prefixes[i], pattern, found))
            return true;
    return find_with_prefix(functions, "", pattern, found);
}

void pc_functions_suggest(const struct pc_functions *functions, struct pc_suggestion *suggestion)
{
    for (size_t i = 0; i < functions->all.count; i++) {
        const char *name = functions->all.items[i].name;
        pc_suggest(suggestion, name);
        for (size_t j = 0; name[0] == '_' && j < PC_COUNT(entry_prefixes); j++) {
            const char *call = pc_after(name, entry_prefixes[j]);
            if (call && pc_after(call, "sys_"))
                pc_suggest(suggestion, call);
        }
    }
}
