// Intervals of bytes. A set of bytes is tracked as one interval: the hull, where too much is safe, or the largest known
// part, where too little is.
#ifndef WEFT_CORE_RANGE_H
#define WEFT_CORE_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct range {
    int64_t begin, end;
};

#define NO_RANGE ((struct range){0, 0})

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t magnitude(int64_t a)
{
    return a < 0 ? -a : a;
}

static inline bool range_is_empty(struct range a)
{
    return a.begin >= a.end;
}

static inline int64_t range_size(struct range a)
{
    return larger(a.end - a.begin, 0);
}

static inline struct range range_common(struct range a, struct range b)
{
    return (struct range){larger(a.begin, b.begin), smaller(a.end, b.end)};
}

static inline bool range_meets(struct range a, struct range b)
{
    return !range_is_empty(range_common(a, b));
}

static inline bool range_contains(struct range outer, struct range inner)
{
    return range_is_empty(inner) || (outer.begin <= inner.begin && inner.end <= outer.end);
}

// The least interval that holds both.
static inline struct range range_hull(struct range a, struct range b)
{
    if (range_is_empty(a))
        return b;
    if (range_is_empty(b))
        return a;
    return (struct range){smaller(a.begin, b.begin), larger(a.end, b.end)};
}

// The largest interval within the union of both.
static inline struct range range_join(struct range a, struct range b)
{
    if (a.begin <= b.end && b.begin <= a.end)
        return range_hull(a, b);
    return range_size(a) >= range_size(b) ? a : b;
}

// The hull of what is left of `a`.
static inline struct range range_without(struct range a, struct range removed)
{
    if (range_contains(removed, a))
        return NO_RANGE;
    if (removed.begin <= a.begin)
        a.begin = larger(a.begin, removed.end);
    else if (removed.end >= a.end)
        a.end = smaller(a.end, removed.begin);
    return a;
}

// Piece `index` of 0 to `total`, cut into `pieces` that differ by at most one.
static inline struct range range_piece(int64_t total, int64_t index, int64_t pieces)
{
    int64_t each = total / pieces, extra = total % pieces;
    return (struct range){each * index + extra * index / pieces, each * (index + 1) + extra * (index + 1) / pieces};
}

#endif
