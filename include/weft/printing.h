// What a kernel's prints leave for the host, and which threads may print. Programs do not use it directly.
#ifndef WEFT_PRINTING_H
#define WEFT_PRINTING_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/dtype.h>

// One print by one thread. 64 bits follow for each of the site's values: an integer, or a double.
//
// The site's text is a format for printf with no length modifiers. It may also have %T for a truth value, and %R and %D
// for a float and a double with as many digits as they need.
typedef struct wf_line {
    const struct wf_site *site;
    int64_t thread;
    uint64_t stamp; // differs from one launch to the next, where their lines share a buffer
} wf_line;

#define WF_MAX_PRINTERS 16

// Boxes of threads.
typedef struct wf_printers {
    int64_t count;
    int64_t begin[WF_MAX_PRINTERS][WF_MAX_RANK], end[WF_MAX_PRINTERS][WF_MAX_RANK];
} wf_printers;

// Whether a box has the thread at this row-major position of the grid.
#ifdef __CUDACC__
__device__
#endif
    static inline bool
    wf_may_print(const wf_printers *printers, const int64_t *grid, int64_t thread)
{
    for (int box = 0; box < printers->count; box++) {
        int axis = WF_MAX_RANK - 1;
        for (int64_t rest = thread; axis >= 0; rest /= grid[axis--])
            if (rest % grid[axis] < printers->begin[box][axis] || rest % grid[axis] >= printers->end[box][axis])
                break;
        if (axis < 0)
            return true;
    }
    return false;
}

#endif
