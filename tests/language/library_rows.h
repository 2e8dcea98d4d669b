// The kernels of library.wf.c, which includes this once for each precision.

#define INVERSE(type)           \
    TAKE(type, m);              \
    GIVE(wf_inverse(m));        \
    *out++ = wf_determinant(m); \
    in -= sizeof m / sizeof *in

ROW_KERNEL(inverses)
{
    {
        INVERSE(wf_mat22);
    }
    {
        INVERSE(wf_mat33);
    }
    INVERSE(wf_mat44);
}

ROW_KERNEL(products)
{
    TAKE(wf_vec3, a);
    TAKE(wf_vec3, b);
    TAKE(wf_mat33, m);
    GIVE(wf_cross(a, b));
    GIVE(wf_normalize(a));
    GIVE(wf_mul(m, a));
    GIVE(wf_mul(a, m));
    GIVE(wf_lerp(a, b, *in));
    GIVE(m * wf_outer(a, b) - wf_from_columns(a, b, wf_row(m, 1)));
    *out++ = wf_length(a);
    *out++ = wf_trace(m) + wf_dot(m, m) + wf_cross(a.xy, b.xy);
}

ROW_KERNEL(kinks)
{
    TAKE(wf_vec2, v);
    *out++ = wf_clamp(v.x, 0, 1);
    *out++ = wf_length(v);
    *out++ = wf_normalize(v).x;
    *out++ = wf_abs(v).x;
    *out++ = wf_sign(v).x;
    *out++ = wf_max(v.x, v.y);
    *out++ = wf_smoothstep(0, 2, v.x);
    *out++ = wf_lerp(1, v.y, v.x);
    *out++ = wf_clamp(v, -0.5, 0.5).y;
    *out++ = v.x * wf_stop_gradient(v).x;
}

ROW_KERNEL(inverse_errors)
{
    out[0] = wf_erfinv(in[0]);
    out[1] = wf_erfcinv(in[1]);
}

#define FACTORS(matrix, vector) \
    TAKE(matrix, m);            \
    TYPE(matrix) u, v;          \
    TYPE(vector) values;        \
    wf_svd(m, &u, &values, &v); \
    GIVE(u);                    \
    GIVE(values);               \
    GIVE(v);                    \
    wf_eigen(m, &v, &values);   \
    GIVE(values);               \
    GIVE(v)

ROW_KERNEL(factors2)
{
    FACTORS(wf_mat22, wf_vec2);
}

ROW_KERNEL(factors3)
{
    FACTORS(wf_mat33, wf_vec3);
}

// What is smooth even where singular values repeat.
#define INVARIANTS(matrix, vector)                                                    \
    TAKE(matrix, m);                                                                  \
    TYPE(matrix) u, v;                                                                \
    TYPE(vector) values;                                                              \
    wf_polar(m, &u, &v);                                                              \
    GIVE(u);                                                                          \
    GIVE(v);                                                                          \
    wf_svd(m, &u, &values, &v);                                                       \
    GIVE(u *wf_transpose(v));                                                         \
    GIVE(wf_recompose(m, u, values, v, values *values *values, 3 * values * values)); \
    *out++ = wf_sum(values)

ROW_KERNEL(invariants2)
{
    INVARIANTS(wf_mat22, wf_vec2);
}

ROW_KERNEL(invariants3)
{
    INVARIANTS(wf_mat33, wf_vec3);
}

ROW_KERNEL(rotations)
{
    TAKE(wf_vec3, turn);
    TAKE(wf_vec3, second_turn);
    TAKE(wf_vec3, point);
    TAKE(wf_vec3, shift);
    TYPE(wf_quat) a = wf_quat_from_rotation_vector(turn), b = wf_quat_from_rotation_vector(second_turn);
    TYPE(wf_transform) first = {shift, a}, second = {point, b};
    GIVE(wf_rotate(a, point));
    GIVE(wf_mul(wf_quat_to_matrix(wf_mul(a, b)), point));
    GIVE(wf_quat_to_rotation_vector(wf_quat_from_matrix(wf_quat_to_matrix(a))));
    GIVE(wf_quat_to_rotation_vector(wf_mul(wf_inverse(b), wf_slerp(b, wf_mul(b, a), *in))));
    GIVE(wf_transform_point(wf_mul(first, second), shift));
    GIVE(wf_transform_point(wf_inverse(first), wf_transform_vector(first, point)));
    GIVE(wf_mul(wf_transform_to_matrix(first), (TYPE(wf_vec4)){point.x, point.y, point.z, 1}));
}

ROW_KERNEL(axes_and_angles)
{
    TAKE(wf_vec3, turn);
    TYPE(wf_quat) q = wf_quat_from_axis_angle(wf_normalize(turn), wf_length(turn));
    GIVE(wf_quat_to_vector(q));
    TYPE(wf_vec3) axis;
    REAL angle;
    wf_quat_to_axis_angle(wf_normalize(wf_quat_from_vector(-3 * wf_quat_to_vector(q))), &axis, &angle);
    GIVE(axis * angle);
}
