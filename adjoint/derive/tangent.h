// Forward mode: copies instructions, with their tangents beside them. A pass embeds a differentiator as its first
// member, gives the first tangents, and sees to the kernel's arrays.
#ifndef WEFTC_TANGENT_H
#define WEFTC_TANGENT_H

#include "derive/derive.h"
#include "ir/copier.h"

typedef struct differentiator {
    ir_copier copier;
    flow dependence;
    // A value has a tangent in direction d if its mask of dependence meets `first_direction` shifted up by d.
    uint64_t first_direction;
    int directions;       // 0 while instructions are only copied
    ir_value ***tangents; // by value, then by direction
    ir_memory ***twins;   // by memory, then by direction: where its tangents are
    gap gap;              // the first thing met that has no tangent
} differentiator;

differentiator begin_tangents(const ir_function *function, ir_rewrite rewrite, flow dependence);

// A constant zero if it has none.
ir_value *tangent_of(differentiator *self, const ir_value *value, int direction);
void set_tangent(differentiator *self, const ir_value *value, int direction, ir_value *tangent);

// Repeats an access on the memory that holds the tangents.
void access_tangents(differentiator *self, const ir_instruction *access, ir_memory *twin, int direction);

// Copies an instruction and finds the tangents of its results, unless it is an access to an array.
void copy_with_tangents(differentiator *self, const ir_instruction *instruction);

#endif
