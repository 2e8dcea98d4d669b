// Seeded choices. C leaves the order of arguments open, so no expression makes two.
#ifndef WEFT_TESTS_DICE_H
#define WEFT_TESTS_DICE_H

#include "random.h"

#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int below(uint64_t *seed, int bound)
{
    return (int)(random_unit(seed) * bound);
}

static inline bool chance(uint64_t *seed, int percent)
{
    return below(seed, 100) < percent;
}

#define ONE_OF(seed, ...) ((const int[]){__VA_ARGS__})[below(seed, COUNT(((const int[]){__VA_ARGS__})))]

#endif
