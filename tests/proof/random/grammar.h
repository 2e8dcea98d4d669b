// The rules from which the bodies of random kernels are made.
//
// In a rule's text, `#` is the kernel's floating-point type, `$` the suffix of its literals and functions, `@` that of
// its vectors, and `~` the counter of a new loop. A backquote and a letter stand for a rule with that symbol, or for
// what body.c writes itself:
//
//   r 2 3 m   a number, a wf_vec2, a wf_vec3, a wf_mat22        i b   a natural number, a condition
//   x p       a number that can be assigned, a pointer to one   s     a statement
//   c k       a literal, the counter of a loop around it        l     a load of the type being made
//   B L C     a block: plain, of a loop, of a case              f     a function's name
//   O T       a write to an array, a slot from the counter      P     a pointer into an array
//   a A       a statement of a loop that only sums, and its block
#ifndef WEFT_TESTS_GRAMMAR_H
#define WEFT_TESTS_GRAMMAR_H

#include "kernel.h"

// Where a rule may be used, beside the kernel's features.
enum place {
    INNER = FEATURES_END, // there is depth to spare
    IN_KERNEL = INNER * 2,
    IN_FUNCTION = INNER * 4,
    IN_LOOP = INNER * 8,
    IN_CASE_OR_LOOP = INNER * 16,
    HAS_SLOTS = INNER * 32,
    LISTS = INNER * 64, // in every other batch
};

typedef struct rule {
    char symbol;
    int weight;
    unsigned needs;
    const char *text;
} rule;

extern const rule rules[];
extern const int rule_count;

#endif
