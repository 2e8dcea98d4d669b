// The scalar types, and the conversions between them that C leaves undefined. Device code can include it too.
#ifndef WEFT_ARRAY_CONVERT_H
#define WEFT_ARRAY_CONVERT_H

#include <stdint.h>

// The scalar's name, its C type, its least value and its greatest.
#define EACH_INTEGER_SCALAR(X)            \
    X(I8, int8_t, INT8_MIN, INT8_MAX)     \
    X(U8, uint8_t, 0, UINT8_MAX)          \
    X(I16, int16_t, INT16_MIN, INT16_MAX) \
    X(U16, uint16_t, 0, UINT16_MAX)       \
    X(I32, int32_t, INT32_MIN, INT32_MAX) \
    X(U32, uint32_t, 0, UINT32_MAX)       \
    X(I64, int64_t, INT64_MIN, INT64_MAX) \
    X(U64, uint64_t, 0, UINT64_MAX)

// A floating-point number becomes an integer by truncating and saturating, and a NaN becomes 0. An integer becomes
// another by wrapping, anything becomes a bool by differing from 0, and floating-point results are rounded just once.
#define SATURATED(type, least, greatest, real)                 \
    ((real) != (real)                       ? (type)0          \
     : (double)(real) <= (double)(least)    ? (type)(least)    \
     : (double)(real) >= (double)(greatest) ? (type)(greatest) \
                                            : (type)(real))

#endif
