// Plain C functions, compiled both by weftc and by the C compiler. `lane` differs from thread to thread, so that
// neighbouring threads take different paths, and `x` points at the thread's inputs.
#ifndef WEFT_TESTS_PROGRAMS_H
#define WEFT_TESTS_PROGRAMS_H

enum { INPUTS = 4 };

// PROGRAM(name) is defined by the includer, and begins the definition of `double name(int lane, const double *x)`.
#include "programs/control.h"
#include "programs/data.h"
#include "programs/pointers.h"

#endif
