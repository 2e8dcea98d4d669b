// The emitter of one function as a CUDA entry, as its files share it.
//
// A thread is scalar code, so branches and loops are those that the CPU has for values that no lane differs in.
#ifndef WEFTC_CUDA_H
#define WEFTC_CUDA_H

#include "emit/lanes.h"

// How a sum reaches memory.
typedef enum sum_route {
    SUM_ATOMIC,
    SUM_OWN,       // no other thread has the element
    SUM_HELD,      // and it is the one at the thread's point, so it stays in registers
    SUM_TOTAL,     // every thread has the same element
    SUM_UNIFORM,   // the threads of a warp are likely to
    SUM_SCATTERED, // the address comes from data
} sum_route;

// What the entries of one kernel share.
typedef struct cuda_kernel {
    LIST(const char *) sites; // their initialisers
    int frame_words;          // of all the adjoint's frames together
    int journal_repeats;      // how often the adjoint may journal one store; 0 if it has no journal
    int most_remembered, most_writes;
} cuda_kernel;

typedef struct cuda_emitter {
    emitter text; // first, so that its rules find the rest
    cuda_kernel *kernel;
    const shape *shapes;               // over the lanes of a warp
    const bool *written;               // by memory
    sum_route *routes;                 // by instruction
    int *writes;                       // by array: how many have been emitted
    const ir_instruction *shared_loop; // set if a team of lanes runs each thread
    uint64_t held, row_sums;
    int totals;
} cuda_emitter;

// cuda_thread.c
// Adds the site of an instruction to the kernel's table, and returns its position there.
int add_site(cuda_emitter *self, const ir_instruction *instruction, const char *kind, const char *more);
// The words of the stack that the first `count` values of a push take.
int frame_words(const ir_instruction *push, int count);
void emit_cuda_instruction(emitter *text, const ir_instruction *instruction);

// cuda_team.c
// The loop of an adjoint whose trips a team can share, or NULL.
const ir_instruction *find_shared_loop(const ir_function *adjoint);
bool is_in_shared_loop(const cuda_emitter *self, const ir_instruction *instruction);
void emit_shared_loop(cuda_emitter *self, const ir_instruction *loop);

// cuda_access.c
// How many loops an instruction is in.
int loop_depth(const ir_instruction *instruction);
void find_sum_routes(cuda_emitter *self);
void emit_cuda_access(cuda_emitter *self, const ir_instruction *access);
typedef enum cuda_moment { BEFORE_THREADS, BEFORE_THREAD, AFTER_THREAD, AFTER_BLOCK, AFTER_LAUNCH } cuda_moment;
// Writes what locals, tables and the sums that wait in registers need at that moment.
void emit_cuda_memory(cuda_emitter *self, cuda_moment moment);

#endif
