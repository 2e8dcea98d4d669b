// What follows from a kernel's index ranges: the elements that threads can touch, and whether they can collide.
#ifndef WEFT_LAUNCH_REACH_H
#define WEFT_LAUNCH_REACH_H

#include "core/range.h"

#include <weft/abi.h>

// Indices of an array, or points of a grid.
struct box {
    struct range axes[WF_MAX_RANK];
};

// The indices within `extent` that the threads of a box can use on one axis.
static inline struct range index_span(const wf_index_range *index, const struct box *threads, int grid_rank,
                                      int64_t extent)
{
    int64_t low = index->low, high = index->high;
    for (int g = 0; g < grid_rank; g++) {
        int64_t first = index->step[g] * threads->axes[g].begin, last = index->step[g] * (threads->axes[g].end - 1);
        low += smaller(first, last);
        high += larger(first, last);
    }
    return (struct range){larger(low, 0), smaller(high, extent - 1) + 1};
}

// The part of a packed array that some threads can touch.
struct footprint {
    int64_t count;         // of elements in the box
    struct range elements; // its row-major hull
};

static inline struct footprint footprint_of(const wf_index_range *indices, int rank, const int64_t *extent,
                                            const struct box *threads, int grid_rank)
{
    int64_t count = 1, first = 0, last = 0;
    for (int a = 0; a < rank; a++) {
        struct range span = index_span(&indices[a], threads, grid_rank, extent[a]);
        if (range_is_empty(span))
            return (struct footprint){0, NO_RANGE};
        count *= span.end - span.begin;
        first = first * extent[a] + span.begin;
        last = last * extent[a] + span.end - 1;
    }
    return (struct footprint){count, {first, last + 1}};
}

// How a launch's threads share an array that they write plainly.
enum ownership {
    OWNERSHIP_UNKNOWN,
    OWNERSHIP_SHARED,    // two of them certainly write one element
    OWNERSHIP_WRITES,    // each element has at most one writer, and none that is written is read
    OWNERSHIP_EXCLUSIVE, // each element is touched by at most one thread
};

enum ownership weft_ownership(const wf_array_parameter *parameter, const wf_reach *reach, const struct box *threads,
                              int grid_rank);

// The least distance along a grid axis at which two threads cannot use the same element, or INT64_MAX.
int64_t weft_safe_distance(const wf_index_range *indices, int rank, const int64_t *grid, int grid_axis);

#endif
