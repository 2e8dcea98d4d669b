// Quaternions and rigid transforms. Included once for each precision.

#define WF_QUATERNION WF_TYPE(wf_quat)
#define WF_TRANSFORM WF_TYPE(wf_transform)

// w is the real part.
typedef struct WF_QUATERNION {
    WF_REAL x, y, z, w;
} WF_QUATERNION;

// The rotation q, then the translation p.
typedef struct WF_TRANSFORM {
    WF_VECTOR3 p;
    WF_QUATERNION q;
} WF_TRANSFORM;

WF_FUNCTION WF_VECTOR4 wf_quat_to_vector(WF_QUATERNION q)
{
    return (WF_VECTOR4){q.x, q.y, q.z, q.w};
}

WF_FUNCTION WF_QUATERNION wf_quat_from_vector(WF_VECTOR4 v)
{
    return (WF_QUATERNION){v.x, v.y, v.z, v.w};
}

WF_FUNCTION WF_QUATERNION wf_quat_from_parts(WF_VECTOR3 imaginary, WF_REAL real)
{
    return (WF_QUATERNION){imaginary.x, imaginary.y, imaginary.z, real};
}

WF_FUNCTION WF_REAL wf_dot(WF_QUATERNION a, WF_QUATERNION b)
{
    return wf_dot(wf_quat_to_vector(a), wf_quat_to_vector(b));
}

WF_FUNCTION WF_REAL wf_length(WF_QUATERNION q)
{
    return wf_length(wf_quat_to_vector(q));
}

WF_FUNCTION WF_QUATERNION wf_normalize(WF_QUATERNION q)
{
    return wf_quat_from_vector(wf_normalize(wf_quat_to_vector(q)));
}

WF_FUNCTION WF_QUATERNION wf_conjugate(WF_QUATERNION q)
{
    return (WF_QUATERNION){-q.x, -q.y, -q.z, q.w};
}

WF_FUNCTION WF_QUATERNION wf_inverse(WF_QUATERNION q)
{
    return wf_quat_from_vector(wf_quat_to_vector(wf_conjugate(q)) * (1 / wf_dot(q, q)));
}

// As a rotation: b, then a.
WF_FUNCTION WF_QUATERNION wf_mul(WF_QUATERNION a, WF_QUATERNION b)
{
    WF_VECTOR3 u = wf_quat_to_vector(a).xyz, v = wf_quat_to_vector(b).xyz;
    return wf_quat_from_parts(a.w * v + b.w * u + wf_cross(u, v), a.w * b.w - wf_dot(u, v));
}

// From here on, quaternions and axes have length 1.
WF_FUNCTION WF_VECTOR3 wf_rotate(WF_QUATERNION q, WF_VECTOR3 v)
{
    WF_VECTOR3 u = wf_quat_to_vector(q).xyz, twice = 2 * wf_cross(u, v);
    return v + q.w * twice + wf_cross(u, twice);
}

WF_FUNCTION WF_QUATERNION wf_quat_from_axis_angle(WF_VECTOR3 axis, WF_REAL angle)
{
    return wf_quat_from_parts(axis * WF_MATH(sin)(angle / 2), WF_MATH(cos)(angle / 2));
}

// The angle is from 0 to pi. With no rotation the axis is zero.
WF_FUNCTION void wf_quat_to_axis_angle(WF_QUATERNION q, WF_VECTOR3 *axis, WF_REAL *angle)
{
    WF_VECTOR4 v = wf_quat_to_vector(q) * (q.w < 0 ? -1 : 1);
    *axis = wf_normalize(v.xyz);
    *angle = 2 * WF_MATH(atan2)(wf_length(v.xyz), v.w);
}

// The next two work on squares of angles, which unlike the angles have all their derivatives at zero.

// sin(x) / x, given x * x. Near zero the quotient's derivative would cancel.
WF_FUNCTION WF_REAL wf_detail_sinc(WF_REAL square)
{
    if (square > (WF_REAL)0.01)
        return WF_MATH(sin)(WF_MATH(sqrt)(square)) / WF_MATH(sqrt)(square);
    return 1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72)));
}

// The square of atan2(y, x), given y * y, and an x that is not negative.
WF_FUNCTION WF_REAL wf_detail_squared_angle(WF_REAL y_square, WF_REAL x)
{
    if (y_square < (WF_REAL)1e-4 * x * x) {
        WF_REAL ratio = y_square / (x * x);
        return ratio * (1 - ratio * ((WF_REAL)2 / 3 - ratio * ((WF_REAL)23 / 45 - ratio * ((WF_REAL)44 / 105))));
    }
    WF_REAL angle = WF_MATH(atan2)(WF_MATH(sqrt)(y_square), x);
    return angle * angle;
}

// A rotation vector is the axis times the angle. Unlike the two apart, it is smooth where there is no rotation.
WF_FUNCTION WF_QUATERNION wf_quat_from_rotation_vector(WF_VECTOR3 v)
{
    WF_REAL square = wf_dot(v, v) / 4, sinc = wf_detail_sinc(square);
    WF_REAL cosine =
        square > (WF_REAL)0.01 ? WF_MATH(cos)(WF_MATH(sqrt)(square)) : WF_MATH(sqrt)(1 - square * sinc * sinc);
    return wf_quat_from_parts(v * (sinc / 2), cosine);
}

WF_FUNCTION WF_VECTOR3 wf_quat_to_rotation_vector(WF_QUATERNION q)
{
    WF_VECTOR4 v = wf_quat_to_vector(q) * (q.w < 0 ? -1 : 1);
    return v.xyz * (2 / wf_detail_sinc(wf_detail_squared_angle(wf_dot(v.xyz, v.xyz), v.w)));
}

// Along the shorter arc.
WF_FUNCTION WF_QUATERNION wf_slerp(WF_QUATERNION a, WF_QUATERNION b, WF_REAL t)
{
    WF_VECTOR4 from = wf_quat_to_vector(a), to = wf_quat_to_vector(b) * (wf_dot(a, b) < 0 ? -1 : 1);
    WF_REAL square = 4 * wf_detail_squared_angle(wf_dot(from - to, from - to), wf_length(from + to)), s = 1 - t;
    WF_VECTOR4 sum = from * (s * wf_detail_sinc(s * s * square)) + to * (t * wf_detail_sinc(t * t * square));
    return wf_quat_from_vector(sum * (1 / wf_detail_sinc(square)));
}

WF_FUNCTION WF_MATRIX33 wf_quat_to_matrix(WF_QUATERNION q)
{
    WF_VECTOR3 u = wf_quat_to_vector(q).xyz, s = q.w * u;
    WF_MATRIX33 skew = wf_from_rows((WF_VECTOR3){0, -s.z, s.y}, (WF_VECTOR3){s.z, 0, -s.x}, (WF_VECTOR3){-s.y, s.x, 0});
    return wf_diagonal((WF_VECTOR3)(1 - 2 * wf_dot(u, u))) + 2 * (wf_outer(u, u) + skew);
}

// Each candidate is the quaternion times one of its own components. The largest loses the least to rounding.
WF_FUNCTION WF_QUATERNION wf_quat_from_matrix(WF_MATRIX33 m)
{
    WF_REAL trace = wf_trace(m);
    WF_VECTOR3 squares = 2 * wf_diagonal(m) + (1 - trace);
    WF_MATRIX33 sum = m + wf_transpose(m), difference = m - wf_transpose(m);
    WF_VECTOR4 best = {difference[2][1], difference[0][2], difference[1][0], 1 + trace}, with_w = best;
    WF_REAL largest = best.w;
    for (int k = 0; k < 3; k++) {
        if (squares[k] > largest) {
            largest = squares[k];
            best.xyz = wf_row(sum, k);
            best[k] = largest;
            best.w = with_w[k];
        }
    }
    return wf_quat_from_vector(wf_normalize(best));
}

WF_FUNCTION WF_VECTOR3 wf_transform_vector(WF_TRANSFORM t, WF_VECTOR3 v)
{
    return wf_rotate(t.q, v);
}

WF_FUNCTION WF_VECTOR3 wf_transform_point(WF_TRANSFORM t, WF_VECTOR3 point)
{
    return wf_rotate(t.q, point) + t.p;
}

// b, then a.
WF_FUNCTION WF_TRANSFORM wf_mul(WF_TRANSFORM a, WF_TRANSFORM b)
{
    return (WF_TRANSFORM){wf_transform_point(a, b.p), wf_mul(a.q, b.q)};
}

WF_FUNCTION WF_TRANSFORM wf_inverse(WF_TRANSFORM t)
{
    WF_QUATERNION back = wf_conjugate(t.q);
    return (WF_TRANSFORM){-wf_rotate(back, t.p), back};
}

WF_FUNCTION WF_MATRIX44 wf_transform_to_matrix(WF_TRANSFORM t)
{
    WF_MATRIX33 rotation = wf_quat_to_matrix(t.q);
    WF_MATRIX44 m = wf_diagonal((WF_VECTOR4)1);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            m[row][column] = column < 3 ? rotation[row][column] : t.p[row];
    return m;
}

#undef WF_QUATERNION
#undef WF_TRANSFORM
