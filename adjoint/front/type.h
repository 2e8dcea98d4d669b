// The types of the kernel language, laid out as the host has them.
#ifndef WEFTC_TYPE_H
#define WEFTC_TYPE_H

#include "front/syntax.h"

typedef enum type_kind {
    TYPE_VOID,
    TYPE_SCALAR,
    TYPE_POINTER, // what it points to belongs to the value
    TYPE_VECTOR,
    TYPE_MATRIX,
    TYPE_ARRAY,
    TYPE_STRUCT,
} type_kind;

typedef struct c_type c_type;

typedef struct c_field {
    const char *name;
    const c_type *type;
    int64_t offset, first_slot;
    int first_leaf;
} c_field;

// A value is a row of slots: its scalars and pointers, in the order of memory. The slots that differ only in their
// array indices make up one leaf.
struct c_type {
    type_kind kind;
    wf_scalar scalar;      // of a scalar, a vector or a matrix
    int rows, columns;     // likewise; a vector has one row
    const c_type *element; // of a vector, a matrix or an array
    int64_t count;         // of those elements; 0 if it is not a constant
    LIST(c_field) fields;
    syntax *declaration; // of a struct
    int64_t size, slots;
    int alignment, leaves, depth;
    bool has_pointer;
};

enum { MAX_SLOTS = 1 << 20 };

typedef struct c_slot {
    const c_type *type; // a scalar or a pointer
    int64_t offset;     // in bytes
    int leaf;
    int64_t index, leaf_length; // its position in the leaf, and how many of the type's slots that leaf has
} c_slot;

extern const c_type void_type, pointer_type;
const c_type *scalar_type(wf_scalar scalar);
const c_type *vector_type(arena *memory, wf_scalar scalar, int count);
const c_type *array_type(arena *memory, const c_type *element, int64_t count);

// These end the program, with an error at `position` or the node, if the type is outside the language.
const c_type *translate_type(source_file *source, CXType type, source_position position);
const c_type *type_of(source_file *source, syntax *node);
// Takes an array as a pointer. libclang reports a parameter that was declared as an array as if it still were one.
const c_type *decayed_type(source_file *source, syntax *node);
// What a pointer points to, or an array's element.
CXType pointee_of(CXType type);
// Whether the type is const, or an array of const elements.
bool is_constant_type(CXType type);

// An array whose count is not a constant matches any count.
bool same_type(const c_type *a, const c_type *b);
// Whether it is a scalar, a vector or a matrix.
bool is_arithmetic(const c_type *type);
c_slot slot_of(const c_type *type, int64_t slot);
int64_t aligned(int64_t offset, int alignment);
// The name of a scalar, a vector or a matrix in <weft/types.h>, or NULL if it has none.
const char *builtin_name(arena *memory, const c_type *type);

#endif
