#include "lib/base/vector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int pc_vector_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return 0;
    size_t grown = *capacity ? *capacity * 2 : 8;
    if (grown < wanted)
        grown = wanted;
    void *array;
    memcpy(&array, items, sizeof(array));
    array = reallocarray(array, grown, item_size);
    if (!array)
        return -ENOMEM;
    memcpy(items, &array, sizeof(array));
    *capacity = grown;
    return 0;
}
