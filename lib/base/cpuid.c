#include "lib/base/cpuid.h"

#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

/* The first CPU's part of /proc/cpuinfo is much shorter than this. */
enum { WANTED_BYTES = 8192 };

struct word {
    char text[32];
};

/* The word after `key` and the punctuation that follows it, or "". */
static struct word word_after(const char *text, const char *key)
{
    struct word word = {""};
    const char *at = strstr(text, key);
    if (at) {
        at += strlen(key);
        at += strspn(at, " \t:=");
        snprintf(word.text, sizeof(word.text), "%.*s", (int)strcspn(at, " \t\n,)"), at);
    }
    return word;
}

static unsigned long number_after(const char *text, const char *key)
{
    return strtoul(word_after(text, key).text, NULL, 10);
}

void pc_cpu_id_parse(const char *text, char id[PC_LONGEST_CPU_ID])
{
    const char *power = strstr(text, "(pvr "), *facility = strstr(text, "Counter facility");
    *id = '\0';
    if (strstr(text, "\ncpu family")) {
        snprintf(id, PC_LONGEST_CPU_ID, "%s-%lu-%lX-%lX", word_after(text, "vendor_id").text,
                 number_after(text, "\ncpu family"), number_after(text, "\nmodel\t"),
                 number_after(text, "\nstepping"));
    } else if (power) {
        struct word version = word_after(power, "(pvr");
        snprintf(id, PC_LONGEST_CPU_ID, "0x%s%s", version.text,
                 word_after(power, version.text).text);
    } else if (strstr(text, "\nmvendorid")) {
        snprintf(id, PC_LONGEST_CPU_ID, "%s-%s-%s", word_after(text, "\nmvendorid").text,
                 word_after(text, "\nmarchid").text, word_after(text, "\nmimpid").text);
    } else if (strstr(text, "IBM/S390")) {
        snprintf(id, PC_LONGEST_CPU_ID, "IBM,%s,%s,%s", word_after(text, "machine =").text,
                 word_after(facility ?: "", "version").text,
                 word_after(facility ?: "", "authorization").text);
    }
}

int pc_cpu_id(char id[PC_LONGEST_CPU_ID])
{
    struct pc_buffer text = {0};
    /* Whatever was read counts, even of a file that is too long or missing. */
    pc_read_file(AT_FDCWD, "/proc/service_levels", &text, WANTED_BYTES);
    pc_read_file(AT_FDCWD, "/proc/cpuinfo", &text, WANTED_BYTES);
    const char *whole = pc_buffer_string(&text);
    pc_cpu_id_parse(whole ?: "", id);
    pc_buffer_free(&text);
    return whole ? 0 : -ENOMEM;
}
