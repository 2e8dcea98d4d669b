// The built-in element types, and walks over any type.
#include "array/dtype.h"

#include <string.h>

#define PACKED(type, scalar, rows, columns) \
    const wf_type wf_dtype_of_##type = {#type, sizeof(type), WF_SCALAR_##scalar, rows, columns, 0, NULL}

#define MEMBER(type, name, member_type) {#name, WF_DTYPE(member_type), offsetof(type, name), 1}

#define STRUCT(type, scalar, ...)                                                     \
    static const wf_member members_of_##type[] = {__VA_ARGS__};                       \
    const wf_type wf_dtype_of_##type = {#type,                                        \
                                        sizeof(type),                                 \
                                        WF_SCALAR_##scalar,                           \
                                        0,                                            \
                                        0,                                            \
                                        sizeof members_of_##type / sizeof(wf_member), \
                                        members_of_##type}

#define QUATERNION(type, scalar, real) \
    STRUCT(type, scalar, MEMBER(type, x, real), MEMBER(type, y, real), MEMBER(type, z, real), MEMBER(type, w, real))

PACKED(bool, BOOL, 1, 1);
PACKED(int8_t, I8, 1, 1);
PACKED(uint8_t, U8, 1, 1);
PACKED(int16_t, I16, 1, 1);
PACKED(uint16_t, U16, 1, 1);
PACKED(int32_t, I32, 1, 1);
PACKED(uint32_t, U32, 1, 1);
PACKED(int64_t, I64, 1, 1);
PACKED(uint64_t, U64, 1, 1);
PACKED(wf_half, F16, 1, 1);
PACKED(float, F32, 1, 1);
PACKED(double, F64, 1, 1);
PACKED(wf_vec2, F32, 1, 2);
PACKED(wf_vec3, F32, 1, 3);
PACKED(wf_vec4, F32, 1, 4);
PACKED(wf_vec2d, F64, 1, 2);
PACKED(wf_vec3d, F64, 1, 3);
PACKED(wf_vec4d, F64, 1, 4);
PACKED(wf_vec2i, I32, 1, 2);
PACKED(wf_vec3i, I32, 1, 3);
PACKED(wf_vec4i, I32, 1, 4);
PACKED(wf_mat22, F32, 2, 2);
PACKED(wf_mat33, F32, 3, 3);
PACKED(wf_mat44, F32, 4, 4);
PACKED(wf_mat22d, F64, 2, 2);
PACKED(wf_mat33d, F64, 3, 3);
PACKED(wf_mat44d, F64, 4, 4);
QUATERNION(wf_quat, F32, float);
QUATERNION(wf_quatd, F64, double);
STRUCT(wf_transform, F32, MEMBER(wf_transform, p, wf_vec3), MEMBER(wf_transform, q, wf_quat));
STRUCT(wf_transformd, F64, MEMBER(wf_transformd, p, wf_vec3d), MEMBER(wf_transformd, q, wf_quatd));

wf_dtype weft_scalar_dtype(wf_scalar scalar)
{
    static const wf_dtype dtypes[WF_SCALAR_COUNT] = {WF_BOOL, WF_I8,  WF_U8,  WF_I16, WF_U16, WF_I32,
                                                     WF_U32,  WF_I64, WF_U64, WF_F16, WF_F32, WF_F64};
    return dtypes[scalar];
}

void weft_each_leaf(wf_dtype dtype, size_t offset, void (*visit)(void *state, struct leaf leaf), void *state)
{
    if (dtype->rows)
        visit(state, (struct leaf){dtype->scalar, offset, dtype->rows * dtype->columns});
    for (int m = 0; m < dtype->member_count; m++) {
        const wf_member *member = &dtype->members[m];
        for (size_t i = 0; i < member->count; i++)
            weft_each_leaf(member->dtype, offset + member->offset + i * member->dtype->size, visit, state);
    }
}

struct census {
    unsigned scalars; // a bit for each type
    size_t bytes, alignment;
};

static void count_leaf(void *state, struct leaf leaf)
{
    struct census *census = state;
    size_t size = wf_scalar_size(leaf.scalar);
    census->scalars |= 1u << leaf.scalar;
    census->bytes += size * (size_t)leaf.count;
    if (size > census->alignment)
        census->alignment = size;
}

static struct census take_census(wf_dtype dtype)
{
    struct census census = {.alignment = 1};
    weft_each_leaf(dtype, 0, count_leaf, &census);
    return census;
}

bool weft_dtype_is_real(wf_dtype dtype)
{
    for (int m = 0; m < dtype->member_count; m++)
        if (weft_dtype_is_real(dtype->members[m].dtype))
            return true;
    return dtype->rows && scalar_is_real(dtype->scalar);
}

wf_scalar weft_dtype_scalar(wf_dtype dtype)
{
    struct census census = take_census(dtype);
    bool uniform = census.bytes == dtype->size && __builtin_popcount(census.scalars) == 1;
    return uniform ? (wf_scalar)__builtin_ctz(census.scalars) : WF_SCALAR_COUNT;
}

size_t weft_dtype_alignment(wf_dtype dtype)
{
    return take_census(dtype).alignment;
}

bool weft_dtypes_match(wf_dtype a, wf_dtype b)
{
    if (a == b)
        return true;
    if (a->size != b->size || a->rows != b->rows || a->columns != b->columns || a->member_count != b->member_count)
        return false;
    for (int m = 0; m < a->member_count; m++) {
        const wf_member *x = &a->members[m], *y = &b->members[m];
        if (x->offset != y->offset || x->count != y->count || strcmp(x->name, y->name) != 0 ||
            !weft_dtypes_match(x->dtype, y->dtype))
            return false;
    }
    return !a->rows || a->scalar == b->scalar;
}
