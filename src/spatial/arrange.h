// Chooses the order of a hierarchy's leaves, and with it the tree.
#ifndef WEFT_SPATIAL_ARRANGE_H
#define WEFT_SPATIAL_ARRANGE_H

#include "spatial/spatial.h"

// A subtree of more leaves than this is shared among threads.
#define LEAVES_WORTH_A_TASK 1024

// The items' centres on each axis, and room to sort them. It is one block of ARRANGEMENT_WORDS for each item.
struct arrangement {
    int32_t count;
    float *centres[3];
    int32_t *sorted[3]; // the items by each centre; in the end all three are the leaves' order
    int32_t *ranks[3];  // each item's place in the first of those orders
    int32_t *spare[3];
};

#define ARRANGEMENT_WORDS 12

static inline struct arrangement arrangement_in(int32_t *block, int32_t count)
{
    struct arrangement self = {.count = count};
    for (int axis = 0; axis < 3; axis++, block += 4 * (ptrdiff_t)count) {
        self.centres[axis] = (float *)block;
        self.sorted[axis] = block + count;
        self.ranks[axis] = block + 2 * (ptrdiff_t)count;
        self.spare[axis] = block + 3 * (ptrdiff_t)count;
    }
    return self;
}

// Fills in the rest from the centres, which are finite. `width`, the leaves of a full tree, is a power of two.
void weft_arrange(const struct arrangement *self, int32_t width);

#endif
