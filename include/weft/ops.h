// Element operations and their adjoints as plain functions, for kernels and adjoints written by hand in C, C++ or CUDA.
// It needs neither weftc nor libweft. docs/ops.md is the reference.
//
// Each is named for its operation, its number of indices and its type: wf_load2_f32, wf_adj_store1_vec3. An adjoint
// works on the data of `gradient`, or if that is NULL on the array's own gradient, and does nothing if there is none.
#ifndef WEFT_OPS_H
#define WEFT_OPS_H

#include <weft/ops/scalars.h>

// ---- Grids

typedef struct wf_point {
    int64_t index[WF_MAX_RANK];
} wf_point;

// The point at a row-major position. Axes past the grid's rank have extent 1.
WF_OP wf_point wf_point_at(const int64_t grid[WF_MAX_RANK], int64_t position)
{
    wf_point point;
    for (int a = WF_MAX_RANK - 1; a >= 0; position /= grid[a--])
        point.index[a] = position % grid[a];
    return point;
}

// The row-major position of a point.
WF_OP int64_t wf_position_of(const int64_t grid[WF_MAX_RANK], wf_point point)
{
    int64_t position = 0;
    for (int a = 0; a < WF_MAX_RANK; a++)
        position = position * grid[a] + point.index[a];
    return position;
}

// Prints a line of "adj:" and the scalars of an adjoint. wf_adj_print_f32 and its like take a value.
WF_OP void wf_adj_print(int scalar_size, int count, const void *adjoint)
{
    wf_ops_type type = {scalar_size, count};
    for (int k = 0; k < count; k++)
        printf("%s %g%s", k ? "" : "adj:", wf_ops_get(type, adjoint, k), k == count - 1 ? "\n" : "");
}

// ---- The table

// clang-format off
// Each type's name in functions, its C type, and the size of its scalars.
#define WF_EACH_REAL_TYPE(X)                                                       \
    X(f16, wf_half, 2)            X(f32, float, 4)          X(f64, double, 8)      \
    X(vec2, wf_vec2, 4)           X(vec3, wf_vec3, 4)       X(vec4, wf_vec4, 4)    \
    X(vec2d, wf_vec2d, 8)         X(vec3d, wf_vec3d, 8)     X(vec4d, wf_vec4d, 8)  \
    X(mat22, wf_mat22, 4)         X(mat33, wf_mat33, 4)     X(mat44, wf_mat44, 4)  \
    X(mat22d, wf_mat22d, 8)       X(mat33d, wf_mat33d, 8)   X(mat44d, wf_mat44d, 8) \
    X(quat, wf_quat, 4)           X(quatd, wf_quatd, 8)                            \
    X(transform, wf_transform, 4) X(transformd, wf_transformd, 8)

#define WF_INDICES_1 int64_t i
#define WF_INDICES_2 int64_t i, int64_t j
#define WF_INDICES_3 int64_t i, int64_t j, int64_t k
#define WF_INDICES_4 int64_t i, int64_t j, int64_t k, int64_t l
#define WF_AT_1 i
#define WF_AT_2 i, j
#define WF_AT_3 i, j, k
#define WF_AT_4 i, j, k, l

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
// Each operation, and then its adjoint.
#define WF_DEFINE_OPS(n, name, T)                                                                                      \
    WF_OP T *wf_address##n##_##name(const wf_view *array, WF_INDICES_##n)                                              \
    {                                                                                                                  \
        const int64_t index[] = {WF_AT_##n};                                                                           \
        return (T *)wf_ops_locate(array, false, sizeof(T), n, index);                                                  \
    }                                                                                                                  \
    WF_OP T *wf_adj_address##n##_##name(const wf_view *array, const wf_view *gradient, WF_INDICES_##n)                 \
    {                                                                                                                  \
        const int64_t index[] = {WF_AT_##n};                                                                           \
        return (T *)wf_ops_locate(gradient ? gradient : array, !gradient, sizeof(T), n, index);                        \
    }                                                                                                                  \
                                                                                                                       \
    WF_OP T wf_load##n##_##name(const wf_view *array, WF_INDICES_##n)                                                  \
    {                                                                                                                  \
        return *WF_ELEMENT(n, name, array);                                                                            \
    }                                                                                                                  \
    WF_OP void wf_adj_load##n##_##name(const wf_view *array, const wf_view *gradient, WF_INDICES_##n, T adj_result)    \
    {                                                                                                                  \
        wf_ops_update(wf_ops_type_##name(), WF_GRADIENT(n, name), false, 1, &adj_result);                              \
    }                                                                                                                  \
                                                                                                                       \
    WF_OP void wf_store##n##_##name(const wf_view *array, WF_INDICES_##n, T value)                                     \
    {                                                                                                                  \
        *WF_ELEMENT(n, name, array) = value;                                                                           \
    }                                                                                                                  \
    WF_OP void wf_adj_store##n##_##name(const wf_view *array, const wf_view *gradient, WF_INDICES_##n, T *adj_value)   \
    {                                                                                                                  \
        T *cut = WF_GRADIENT(n, name);                                                                                 \
        wf_ops_pass(wf_ops_type_##name(), adj_value, 1, cut);                                                          \
        if (cut)                                                                                                       \
            memset(cut, 0, sizeof *cut);                                                                               \
    }                                                                                                                  \
                                                                                                                       \
    WF_DEFINE_SUM(add, 1, n, name, T)                                                                                  \
    WF_DEFINE_SUM(sub, -1, n, name, T)                                                                                 \
    WF_DEFINE_EXTREME(min, -1, n, name, T)                                                                             \
    WF_DEFINE_EXTREME(max, 1, n, name, T)                                                                              \
    WF_OP void wf_count_tie##n##_##name(const wf_view *array, const wf_view *ties, WF_INDICES_##n, T value)            \
    {                                                                                                                  \
        wf_ops_count_tie(wf_ops_type_##name(), WF_ELEMENT(n, name, ties), WF_ELEMENT(n, name, array), &value);         \
    }

#define WF_ELEMENT(n, name, view) wf_address##n##_##name(view, WF_AT_##n)
#define WF_GRADIENT(n, name) wf_adj_address##n##_##name(array, gradient, WF_AT_##n)

#define WF_DEFINE_ATOMIC(op, is_extreme, sign, n, name, T)                                                             \
    WF_OP T wf_atomic_##op##n##_##name(const wf_view *array, WF_INDICES_##n, T value)                                  \
    {                                                                                                                  \
        wf_ops_update(wf_ops_type_##name(), WF_ELEMENT(n, name, array), is_extreme, sign, &value);                     \
        return value;                                                                                                  \
    }

#define WF_DEFINE_SUM(op, sign, n, name, T)                                                                            \
    WF_DEFINE_ATOMIC(op, false, sign, n, name, T)                                                                      \
    WF_OP void wf_adj_atomic_##op##n##_##name(const wf_view *array, const wf_view *gradient, WF_INDICES_##n,           \
                                              T *adj_value)                                                            \
    {                                                                                                                  \
        wf_ops_pass(wf_ops_type_##name(), adj_value, sign, WF_GRADIENT(n, name));                                      \
    }

// For the adjoint, `array` holds the final extremes, and `ties` what wf_count_tie has counted of all contributions.
#define WF_DEFINE_EXTREME(op, sign, n, name, T)                                                                        \
    WF_DEFINE_ATOMIC(op, true, sign, n, name, T)                                                                       \
    WF_OP void wf_adj_atomic_##op##n##_##name(const wf_view *array, const wf_view *gradient, const wf_view *ties,      \
                                              WF_INDICES_##n, T value, T *adj_value)                                   \
    {                                                                                                                  \
        wf_ops_share(wf_ops_type_##name(), adj_value, WF_GRADIENT(n, name), WF_ELEMENT(n, name, ties),                 \
                     WF_ELEMENT(n, name, array), &value);                                                              \
    }

#define WF_DEFINE_TYPE(name, T, scalar_size)                                                                           \
    WF_OP wf_ops_type wf_ops_type_##name(void)                                                                         \
    {                                                                                                                  \
        wf_ops_type type = {scalar_size, (int)sizeof(T) / (scalar_size)};                                              \
        return type;                                                                                                   \
    }                                                                                                                  \
    WF_OP void wf_adj_print_##name(T adjoint)                                                                          \
    {                                                                                                                  \
        wf_adj_print(scalar_size, wf_ops_type_##name().count, &adjoint);                                               \
    }                                                                                                                  \
    WF_DEFINE_OPS(1, name, T) WF_DEFINE_OPS(2, name, T) WF_DEFINE_OPS(3, name, T) WF_DEFINE_OPS(4, name, T)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

WF_EACH_REAL_TYPE(WF_DEFINE_TYPE)

#endif
