// What kernels print. Threads leave wf_lines in any order, and the host sorts and formats them.
#ifndef WEFT_INSPECT_LINES_H
#define WEFT_INSPECT_LINES_H

#include "core/context.h"

// Adds to a list the lines in these words, which end early at a zero. Each launch's lines lie together, and each
// thread's in order.
void weft_list_lines(wf_context *context, struct vector *list, const uint64_t *words, size_t count);

// Prints a list by launch and thread, and clears it.
void weft_print_lines(wf_context *context, struct vector *list);

#endif
