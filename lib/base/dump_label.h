/* The label by which a flight recorder's dump says what set it off. */
#ifndef LIB_BASE_DUMP_LABEL_H
#define LIB_BASE_DUMP_LABEL_H

#include <pcollect/readings.h>
#include <string.h>

#define PC_DUMP_LABEL "dump_cause"

/* NULL unless the labels are those of a dump. */
static inline const char *pc_dump_cause(const struct pcollect_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].name, PC_DUMP_LABEL) == 0)
            return labels[i].value;
    return NULL;
}

#endif
