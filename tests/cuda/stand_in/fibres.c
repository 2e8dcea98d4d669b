// The threads of a block, each on a stack of its own. This file is built without sanitizers, which cannot follow it.
#include "stand_in.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 2 << 20 };

enum state { DONE, READY, AT_BARRIER, AT_EXCHANGE, AT_MASK };

struct fibre {
    void *jump[5];
    bool has_stack;
    enum state state;
    unsigned awaited;
    uint64_t value; // what it brings to a meeting, and what it takes from one
};

struct stand_in_place stand_in_here;

static struct fibre fibres[STAND_IN_BLOCK], scheduler;
static uint64_t exchanged[STAND_IN_LANES], seed;
static const struct stand_in_kernel *running;
static void **running_parameters;

static unsigned random_below(unsigned bound)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((seed >> 32U) * bound >> 32U);
}

// Unlike swapcontext, these make no system call.
__attribute__((noinline)) static void jump_to(struct fibre *fibre)
{
    __builtin_longjmp(fibre->jump, 1);
}

__attribute__((noinline)) static void switch_fibres(struct fibre *from, struct fibre *to, const ucontext_t *first)
{
    if (__builtin_setjmp(from->jump))
        return;
    if (first)
        setcontext(first);
    jump_to(to);
}

static uint64_t meet(enum state state, uint64_t value)
{
    struct fibre *self = &fibres[stand_in_here.thread.x];
    self->state = state;
    self->value = value;
    switch_fibres(self, &scheduler, NULL);
    return self->value;
}

static void work(void)
{
    for (;;) {
        running->run(running_parameters);
        meet(DONE, 0);
    }
}

static void resume(unsigned thread)
{
    static ucontext_t first;
    struct fibre *fibre = &fibres[stand_in_here.thread.x = thread];
    bool is_new = !fibre->has_stack;
    if (is_new) {
        getcontext(&first);
        first.uc_stack.ss_size = STACK_BYTES;
        first.uc_stack.ss_sp = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        makecontext(&first, work, 0);
        fibre->has_stack = true;
    }
    switch_fibres(&scheduler, fibre, is_new ? &first : NULL);
}

int stand_in_barrier(int vote)
{
    return (int)meet(AT_BARRIER, vote != 0);
}

const uint64_t *stand_in_exchange(unsigned lanes, uint64_t value)
{
    fibres[stand_in_here.thread.x].awaited = lanes;
    meet(AT_EXCHANGE, value);
    return exchanged;
}

unsigned stand_in_active_lanes(void)
{
    return (unsigned)meet(AT_MASK, (uintptr_t)__builtin_return_address(0));
}

static unsigned lanes_in(const struct fibre *warp, enum state state, const struct fibre *like)
{
    unsigned mask = 0;
    for (unsigned lane = 0; lane < STAND_IN_LANES; lane++)
        mask |= (unsigned)(warp[lane].state == state && (!like || warp[lane].value == like->value)) << lane;
    return mask;
}

// Returns false if every lane is done or at the block's barrier.
static bool release_lanes(struct fibre *warp)
{
    unsigned asking = lanes_in(warp, AT_MASK, NULL), waiting = lanes_in(warp, AT_EXCHANGE, NULL), mask = 0;
    for (unsigned rest = waiting; rest; rest &= rest - 1) {
        unsigned awaited = warp[__builtin_ctz(rest)].awaited;
        mask |= awaited & ~waiting ? 0 : awaited;
    }
    if (!mask && asking)
        mask = lanes_in(warp, AT_MASK, &warp[__builtin_ctz(asking)]);
    if (!mask && waiting) {
        fprintf(stderr, "stand-in: the lanes %#x wait for others that will never come\n", waiting);
        abort();
    }
    for (unsigned rest = mask; rest; rest &= rest - 1) {
        struct fibre *fibre = &warp[__builtin_ctz(rest)];
        exchanged[fibre - warp] = fibre->value;
        fibre->state = READY;
        fibre->value = mask;
    }
    return mask;
}

static void run_warp(unsigned first)
{
    do {
        unsigned start = random_below(STAND_IN_LANES), step = 2 * random_below(STAND_IN_LANES / 2) + 1;
        for (unsigned k = 0; k < STAND_IN_LANES; k++)
            if (fibres[first + (start + k * step) % STAND_IN_LANES].state == READY)
                resume(first + (start + k * step) % STAND_IN_LANES);
    } while (release_lanes(&fibres[first]));
}

static void run_block(unsigned threads)
{
    for (unsigned thread = 0; thread < threads; thread++)
        fibres[thread].state = READY;
    for (bool goes_on = true; goes_on;) {
        unsigned warps = threads / STAND_IN_LANES, start = random_below(warps);
        for (unsigned k = 0; k < warps; k++)
            run_warp((start + warps - k) % warps * STAND_IN_LANES);
        uint64_t votes = 0;
        goes_on = false;
        for (struct fibre *fibre = fibres; fibre < fibres + threads; fibre++)
            votes |= fibre->value;
        for (struct fibre *fibre = fibres; fibre < fibres + threads; fibre++) {
            goes_on |= fibre->state == AT_BARRIER;
            fibre->value = fibre->state == AT_BARRIER ? votes : 0;
            fibre->state = fibre->state == AT_BARRIER ? READY : DONE;
        }
    }
}

void stand_in_run(const struct stand_in_kernel *kernel, void **parameters, unsigned blocks, unsigned threads)
{
    const uint64_t prime = 4294967291U; // above any count of blocks, so its multiples reach them all
    uint64_t start = random_below(blocks);
    running = kernel;
    running_parameters = parameters;
    for (uint64_t k = 0; k < blocks; k++) {
        stand_in_here = (struct stand_in_place){{0}, {(unsigned)((start + k * prime) % blocks)}, {threads}, {blocks}};
        run_block(threads);
    }
}
