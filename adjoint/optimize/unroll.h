// Decides which loops to unroll.
#ifndef WEFTC_UNROLL_H
#define WEFTC_UNROLL_H

#include "ir/copier.h"

// How many times the loop that is about to be copied runs, if that is a constant and unrolling it is worth while;
// else 0.
int unrolled_trips(ir_copier *copier, const ir_instruction *loop);

#endif
