/* Sorting vectors. */
#ifndef LIB_ANALYSIS_SORT_H
#define LIB_ANALYSIS_SORT_H

#include <stdlib.h>

/* qsort, which an empty vector's null pointer must not reach. */
static inline void pc_sort(void *items, size_t count, size_t size,
                           int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

#define PC_SORT(vector, compare)                                                                   \
    pc_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)
#define PC_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
