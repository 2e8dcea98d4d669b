// The writer of `weftc --print-adjoint`, as its files share it. A value with no name of the user's is mostly written
// where it is used, so that statements look like the kernel's own.
#ifndef WEFTC_READABLE_H
#define WEFTC_READABLE_H

#include "compile.h"
#include "support/table.h"

// How tightly an expression holds together, as in C.
typedef enum precedence {
    BINDS_CHOICE,
    BINDS_OR,
    BINDS_AND,
    BINDS_BITS, // these three get brackets whenever they meet
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX,
    BINDS_TIGHTLY
} precedence;

typedef struct phrase {
    const char *text;
    precedence binding;
} phrase;

// Whether it is a minus sign before a phrase that binds as well.
static inline bool is_negated(phrase candidate)
{
    return *candidate.text == '-' && candidate.binding > BINDS_SUM;
}

typedef struct narrator {
    FILE *out;
    arena *arena;
    const compiled_kernel *compiled;
    phrase *phrases;              // by value
    int *uses;                    // likewise; a use from another block counts as many
    const ir_instruction **users; // likewise: the last, or NULL for a yield
    const bool *written;          // by memory
    const char **memory_names;    // likewise
    table names;                  // that are taken, each with the last number that was tried after it
    int indent, line;
} narrator;

// A name that nothing else in the function has. `wanted` may be NULL.
const char *fresh_name(narrator *self, const char *wanted);
const char *c_type_name(wf_scalar type);
phrase value_phrase(const narrator *self, const ir_value *value);
// The same as text, in brackets if it binds less than that.
const char *phrase_of(const narrator *self, const ir_value *value, precedence least);
phrase primitive_phrase(const narrator *self, const ir_instruction *instruction);
const char *argument_phrase(const narrator *self, const ir_instruction *argument);
// The k-th scalar that an access moves.
const char *place_phrase(const narrator *self, const ir_instruction *access, int k);

#endif
