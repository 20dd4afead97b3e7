/* musl has no sys/queue.h. These are the list macros that we use. */
#if __has_include_next(<sys/queue.h>)
#include_next <sys/queue.h>
#elif !defined(TAILQ_HEAD)
#include <stddef.h>

/* Each item knows the pointer that leads to it, so that it can leave without its list. */
#define LIST_HEAD(name, type)                                                                      \
    struct name {                                                                                  \
        struct type *first;                                                                        \
    }
#define LIST_ENTRY(type)                                                                           \
    struct {                                                                                       \
        struct type *after, **from;                                                                \
    }
#define LIST_FIRST(list) ((list)->first)
#define LIST_NEXT(item, link) ((item)->link.after)
#define LIST_FOREACH(item, list, link) TAILQ_FOREACH(item, list, link)
#define LIST_EMPTY(list) (!(list)->first)
#define LIST_INSERT_HEAD(list, item, link)                                                         \
    do {                                                                                           \
        (item)->link.after = (list)->first;                                                        \
        (item)->link.from = &(list)->first;                                                        \
        if ((list)->first)                                                                         \
            (list)->first->link.from = &(item)->link.after;                                        \
        (list)->first = (item);                                                                    \
    } while (0)
#define LIST_REMOVE(item, link)                                                                    \
    do {                                                                                           \
        *(item)->link.from = (item)->link.after;                                                   \
        if ((item)->link.after)                                                                    \
            (item)->link.after->link.from = (item)->link.from;                                     \
    } while (0)

#define TAILQ_HEAD(name, type)                                                                     \
    struct name {                                                                                  \
        struct type *first, *last;                                                                 \
    }
#define TAILQ_ENTRY(type)                                                                          \
    struct {                                                                                       \
        struct type *after, *before;                                                               \
    }
#define TAILQ_INIT(list) ((list)->first = (list)->last = NULL)
#define TAILQ_EMPTY(list) (!(list)->first)
#define TAILQ_FIRST(list) ((list)->first)
#define TAILQ_LAST(list, name) ((list)->last)
#define TAILQ_NEXT(item, link) ((item)->link.after)
#define TAILQ_FOREACH(item, list, link)                                                            \
    for ((item) = (list)->first; (item); (item) = (item)->link.after)
#define TAILQ_INSERT_TAIL(list, item, link)                                                        \
    do {                                                                                           \
        (item)->link.after = NULL;                                                                 \
        (item)->link.before = (list)->last;                                                        \
        *((list)->last ? &(list)->last->link.after : &(list)->first) = (item);                     \
        (list)->last = (item);                                                                     \
    } while (0)
#define TAILQ_REMOVE(list, item, link)                                                             \
    do {                                                                                           \
        __typeof__(item) item_before = (item)->link.before, item_after = (item)->link.after;       \
        *(item_before ? &item_before->link.after : &(list)->first) = item_after;                   \
        *(item_after ? &item_after->link.before : &(list)->last) = item_before;                    \
    } while (0)
#endif
