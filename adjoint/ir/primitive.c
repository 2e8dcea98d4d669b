// The scalar primitives of primitives.def.
#include "ir/primitive.h"

#include <string.h>

const primitive primitives[OP_COUNT] = {
#define OPERATION(id, name, arity, signature, mpfr, ...) {#name, arity, SIGNATURE_##signature, NULL, 0, {__VA_ARGS__}},
#define FUNCTION(id, name, arity, sleef, early, mpfr, ...) \
    {#name, arity, SIGNATURE_REALS, #sleef, early, {__VA_ARGS__}},
#include "ir/primitives.def"
#undef OPERATION
#undef FUNCTION
};

primitive_id primitive_named(const char *name, size_t length)
{
    primitive_id id = 0;
    while (id < OP_COUNT && (strncmp(primitives[id].name, name, length) != 0 || primitives[id].name[length]))
        id++;
    return id;
}
