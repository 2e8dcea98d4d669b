// The interpreters' integer primitives. They share no code with the compiler's folding or with the kernels' own.
#include "inspect/program.h"

static bool is_signed(wf_scalar type)
{
    return type == WF_SCALAR_I8 || type == WF_SCALAR_I16 || type == WF_SCALAR_I32 || type == WF_SCALAR_I64;
}

int64_t weft_integer_wrap(int64_t integer, wf_scalar type)
{
    if (type == WF_SCALAR_BOOL)
        return integer != 0;
    size_t spare = 64 - 8 * wf_scalar_size(type);
    uint64_t top = (uint64_t)integer << spare;
    return is_signed(type) ? (int64_t)top >> spare : (int64_t)(top >> spare);
}

// On the true values, so that nothing overflows but a product, of which only the low bits matter.
static __int128 exactly(primitive_id operation, __int128 a, __int128 b, int bits)
{
    switch (operation) {
        // clang-format off
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return (int64_t)((uint64_t)a * (uint64_t)b);
    case OP_DIV: return b ? a / b : 0;
    case OP_REM: return b ? a % b : a;
    case OP_NEG: return -a;
    case OP_MIN: return a < b ? a : b;
    case OP_MAX: return a > b ? a : b;
    case OP_SHL: return (uint64_t)a << (b & (bits - 1));
    case OP_SHR: return a >> (b & (bits - 1));
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    case OP_NOT: return ~a;
    case OP_EQ: return a == b;
    case OP_NE: return a != b;
    case OP_LT: return a < b;
    case OP_LE: return a <= b;
    case OP_GT: return a > b;
    case OP_GE: return a >= b;
    default: return a;
        // clang-format on
    }
}

int64_t weft_integer_apply(primitive_id operation, wf_scalar type, int64_t a, int64_t b)
{
    if (operation == OP_NOT && type == WF_SCALAR_BOOL)
        return !a;
    int bits = 8 * (int)wf_scalar_size(type);
    return (int64_t)(type == WF_SCALAR_U64 ? exactly(operation, (uint64_t)a, (uint64_t)b, bits)
                                           : exactly(operation, a, b, bits));
}
