// The functions of vectors and matrices that differ from size to size. Included once for each precision.

WF_FUNCTION WF_REAL wf_cross(WF_VECTOR2 a, WF_VECTOR2 b)
{
    return a.x * b.y - a.y * b.x;
}

WF_FUNCTION WF_VECTOR3 wf_cross(WF_VECTOR3 a, WF_VECTOR3 b)
{
    return a.yzx * b.zxy - a.zxy * b.yzx;
}

#define WF_FROM_ROWS(size, ...)                         \
    const WF_VECTOR##size rows[] = {__VA_ARGS__};       \
    WF_MATRIX##size##size m;                            \
    for (int row = 0; row < (size); row++)              \
        for (int column = 0; column < (size); column++) \
            m[row][column] = rows[row][column];         \
    return m

WF_FUNCTION WF_MATRIX22 wf_from_rows(WF_VECTOR2 a, WF_VECTOR2 b)
{
    WF_FROM_ROWS(2, a, b);
}

WF_FUNCTION WF_MATRIX33 wf_from_rows(WF_VECTOR3 a, WF_VECTOR3 b, WF_VECTOR3 c)
{
    WF_FROM_ROWS(3, a, b, c);
}

WF_FUNCTION WF_MATRIX44 wf_from_rows(WF_VECTOR4 a, WF_VECTOR4 b, WF_VECTOR4 c, WF_VECTOR4 d)
{
    WF_FROM_ROWS(4, a, b, c, d);
}

#undef WF_FROM_ROWS

WF_FUNCTION WF_MATRIX22 wf_from_columns(WF_VECTOR2 a, WF_VECTOR2 b)
{
    return wf_transpose(wf_from_rows(a, b));
}

WF_FUNCTION WF_MATRIX33 wf_from_columns(WF_VECTOR3 a, WF_VECTOR3 b, WF_VECTOR3 c)
{
    return wf_transpose(wf_from_rows(a, b, c));
}

WF_FUNCTION WF_MATRIX44 wf_from_columns(WF_VECTOR4 a, WF_VECTOR4 b, WF_VECTOR4 c, WF_VECTOR4 d)
{
    return wf_transpose(wf_from_rows(a, b, c, d));
}

// The matrix of cofactors: the gradient of the determinant.
WF_FUNCTION WF_MATRIX22 wf_cofactors(WF_MATRIX22 m)
{
    return wf_from_rows((WF_VECTOR2){m[1][1], -m[1][0]}, (WF_VECTOR2){-m[0][1], m[0][0]});
}

WF_FUNCTION WF_MATRIX33 wf_cofactors(WF_MATRIX33 m)
{
    WF_VECTOR3 a = wf_row(m, 0), b = wf_row(m, 1), c = wf_row(m, 2);
    return wf_from_rows(wf_cross(b, c), wf_cross(c, a), wf_cross(a, b));
}

// The vector whose dot product with v is the determinant of the rows v, a, b and c.
WF_FUNCTION WF_VECTOR4 wf_cross(WF_VECTOR4 a, WF_VECTOR4 b, WF_VECTOR4 c)
{
    return (WF_VECTOR4){wf_dot(a.yzw, wf_cross(b.yzw, c.yzw)), -wf_dot(a.xzw, wf_cross(b.xzw, c.xzw)),
                        wf_dot(a.xyw, wf_cross(b.xyw, c.xyw)), -wf_dot(a.xyz, wf_cross(b.xyz, c.xyz))};
}

WF_FUNCTION WF_MATRIX44 wf_cofactors(WF_MATRIX44 m)
{
    WF_VECTOR4 a = wf_row(m, 0), b = wf_row(m, 1), c = wf_row(m, 2), d = wf_row(m, 3);
    return wf_from_rows(wf_cross(b, c, d), -wf_cross(a, c, d), wf_cross(d, a, b), -wf_cross(c, a, b));
}

#define WF_BY_COFACTORS(MATRIX)                                         \
    WF_FUNCTION WF_REAL wf_determinant(MATRIX m)                        \
    {                                                                   \
        return wf_dot(wf_row(m, 0), wf_row(wf_cofactors(m), 0));        \
    }                                                                   \
    WF_FUNCTION MATRIX wf_inverse(MATRIX m)                             \
    {                                                                   \
        return wf_transpose(wf_cofactors(m)) * (1 / wf_determinant(m)); \
    }
WF_BY_COFACTORS(WF_MATRIX22)
WF_BY_COFACTORS(WF_MATRIX33)
WF_BY_COFACTORS(WF_MATRIX44)
#undef WF_BY_COFACTORS
