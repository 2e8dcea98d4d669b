// The scalar primitives of primitives.def.
#ifndef WEFTC_PRIMITIVE_H
#define WEFTC_PRIMITIVE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum primitive_id {
#define OPERATION(id, ...) OP_##id,
#define FUNCTION(id, ...) OP_##id,
#include "ir/primitives.def"
#undef OPERATION
#undef FUNCTION
    OP_COUNT
} primitive_id;

// Operands have one type, and so has the result, except where noted. Integers wrap, a shift takes its count modulo the
// width, and a division by zero gives zero: the front end puts a check before it.
typedef enum primitive_signature {
    SIGNATURE_REALS,
    SIGNATURE_INTEGERS,
    SIGNATURE_NUMBERS,
    SIGNATURE_BITS,     // integers or bool
    SIGNATURE_COMPARES, // numbers, giving bool
    SIGNATURE_SELECTS,  // a bool, then two of any type
    SIGNATURE_CONVERTS, // a number to another, as a C cast does
} primitive_signature;

enum { MAX_ARITY = 3 };

typedef struct primitive {
    const char *name;
    int arity;
    primitive_signature signature;
    const char *sleef; // NULL for an OPERATION
    bool overflows_early;
    const char *slopes[MAX_ARITY];
} primitive;

extern const primitive primitives[OP_COUNT];

// The primitive with the first `length` characters of `name` as its name, or OP_COUNT.
primitive_id primitive_named(const char *name, size_t length);

#endif
