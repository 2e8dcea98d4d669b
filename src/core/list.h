// Intrusive circular lists, and sets of a step's arrays as masks.
#ifndef WEFT_CORE_LIST_H
#define WEFT_CORE_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct link {
    struct link *previous, *next;
};

#define LINKED(link, type, member) ((type *)((char *)(link) - offsetof(type, member)))

static inline void list_clear(struct link *list)
{
    list->previous = list->next = list;
}

static inline bool list_is_empty(const struct link *list)
{
    return list->next == list;
}

static inline void list_append(struct link *list, struct link *link)
{
    *link = (struct link){list->previous, list};
    list->previous->next = link;
    list->previous = link;
}

static inline void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

static inline uint64_t bit(int index)
{
    return (uint64_t)1 << index;
}

// The index of the lowest bit of a mask that has one.
static inline int lowest(uint64_t mask)
{
    return __builtin_ctzll(mask);
}

#endif
