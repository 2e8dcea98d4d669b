// Where an access goes, lane by lane, and which way of getting there that allows.
#ifndef WEFTC_ADDRESS_H
#define WEFTC_ADDRESS_H

#include "emit/lanes.h"

typedef enum route {
    ROUTE_GENERAL,   // through libweft, one lane after another
    ROUTE_UNIFORM,   // every lane has the same address
    ROUTE_SUM,       // and keeps it for long: a sum is kept in doubles until the address changes
    ROUTE_RUN,       // each lane's scalars come just after those of the lane before
    ROUTE_SCATTERED, // anywhere
    ROUTE_NARROW,    // a load or a store of scalars under 32 bits
} route;

variance address_variance(const emitter *self, const ir_instruction *access);
route route_of(const emitter *self, const ir_instruction *access);

// How memory holds the scalars of an access. The narrowest that a local or a table has are 32 bits.
wf_scalar stored_scalar(const ir_instruction *access);
// For ROUTE_RUN, the scalars from one lane to the next.
int run_stride(const emitter *self, const ir_instruction *access);
// The bytes from one lane to the next, if that is a constant; else 0.
int64_t regular_step(const emitter *self, const ir_instruction *access);
// Whether a scattered access is likely to turn out a run of whole elements, as when a stencil wraps or clamps its
// index.
bool is_often_run(const emitter *self, const ir_instruction *access);
// The bytes that a local takes for each lane.
int64_t local_bytes(const ir_memory *local);

// The pointer through which an access writes, or reads.
const char *pointer_of(const emitter *self, const ir_instruction *access, bool writes);
// The bytes from there to the first lane of a part, leaving out what `offsets_of` has.
const char *displacement_of(const emitter *self, const ir_instruction *access, int part);
// The sum of those two.
const char *address_of(const emitter *self, const ir_instruction *access, int part, bool writes);
// A vector of the further bytes to each lane.
const char *offsets_of(const emitter *self, const ir_instruction *access, int part);

// The same for ROUTE_SCATTERED, in 32-bit words, and the condition under which that is enough for an array.
const char *word_offsets_of(const emitter *self, const ir_instruction *access);
const char *reach_test(const emitter *self, const ir_instruction *access);

#endif
