// A test double for the CUDA driver and a GPU. It runs kernels that were compiled for the host.
#ifndef WEFT_TESTS_STAND_IN_H
#define WEFT_TESTS_STAND_IN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { STAND_IN_PARAMETERS = 3, STAND_IN_LANES = 32, STAND_IN_BLOCK = 256 };

// What an entry's name is the symbol of.
struct stand_in_kernel {
    void (*run)(void **parameters);
    size_t sizes[STAND_IN_PARAMETERS];
};

struct stand_in_index {
    unsigned x;
};

extern struct stand_in_place {
    struct stand_in_index thread, block, threads, blocks;
} stand_in_here;

// Runs the blocks one after another, and their warps and lanes as fibres, all in shuffled orders.
void stand_in_run(const struct stand_in_kernel *kernel, void **parameters, unsigned blocks, unsigned threads);

// Waits for the rest of the block. Returns whether any thread voted.
int stand_in_barrier(int vote);
// Waits for these lanes of the warp, which must all come. Returns their values, by lane.
const uint64_t *stand_in_exchange(unsigned lanes, uint64_t value);
// The lanes that have come to the same place in the code, once no other can go on.
unsigned stand_in_active_lanes(void);

// What the driver has been asked to do so far.
extern struct stand_in_counts {
    int allocations, modules, waits, launches, graphs_built, graph_launches;
    unsigned last_blocks;
} stand_in_counts;

#ifdef __cplusplus
}
#endif

#endif
