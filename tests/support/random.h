// Seeded random numbers for tests, the same on every machine.
#ifndef WEFT_TESTS_RANDOM_H
#define WEFT_TESTS_RANDOM_H

#include <stdint.h>

// From 0 up to 1.
static inline double random_unit(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)((*seed ^ (*seed >> 32U)) * 0x9e3779b97f4a7c15U >> 11U) * 0x1p-53;
}

#endif
