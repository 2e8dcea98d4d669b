// Runs Clang's preprocessor on a kernel file.
#ifndef WEFTC_PREPROCESS_H
#define WEFTC_PREPROCESS_H

#include "front/front.h"

#define KERNEL_DIALECT "-xc", "-std=gnu11", "-fenable-matrix"

// The text with its line marks. Also writes the depfile. Ends the program on an error, and on nesting too deep for
// Clang's parser, which has no limit of its own on most kinds.
const char *preprocess(arena *memory, const front_options *options);

#endif
