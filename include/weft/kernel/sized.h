// The functions that are alike for vectors and matrices of every size. Included once for each size and precision.

#include <weft/kernel/vector.h>

WF_OVERLOADED WF_REAL *wf_component(WF_MATRIX *matrix, int index);

WF_FUNCTION WF_VECTOR wf_floor(WF_VECTOR v)
{
    for (int k = 0; k < WF_SIZE; k++)
        v[k] = WF_MATH(floor)(v[k]);
    return v;
}

WF_FUNCTION WF_VECTOR wf_lerp(WF_VECTOR a, WF_VECTOR b, WF_REAL t)
{
    return a * (1 - t) + b * t;
}

WF_FUNCTION WF_MATRIX wf_lerp(WF_MATRIX a, WF_MATRIX b, WF_REAL t)
{
    return a * (1 - t) + b * t;
}

// At zero its gradient is zero.
WF_FUNCTION WF_REAL wf_length(WF_VECTOR v)
{
    WF_REAL square = wf_dot(v, v);
    return square == 0 ? 0 : WF_MATH(sqrt)(square);
}

// Zero stays zero, with a zero gradient.
WF_FUNCTION WF_VECTOR wf_normalize(WF_VECTOR v)
{
    WF_REAL square = wf_dot(v, v);
    return v * (square == 0 ? 0 : 1 / WF_MATH(sqrt)(square));
}

WF_FUNCTION WF_VECTOR wf_row(WF_MATRIX m, int row)
{
    WF_VECTOR v;
    for (int k = 0; k < WF_SIZE; k++)
        v[k] = m[row][k];
    return v;
}

WF_FUNCTION WF_VECTOR wf_column(WF_MATRIX m, int column)
{
    WF_VECTOR v;
    for (int k = 0; k < WF_SIZE; k++)
        v[k] = m[k][column];
    return v;
}

WF_FUNCTION WF_MATRIX wf_transpose(WF_MATRIX m)
{
    WF_MATRIX result;
    for (int row = 0; row < WF_SIZE; row++)
        for (int column = 0; column < WF_SIZE; column++)
            result[row][column] = m[column][row];
    return result;
}

WF_FUNCTION WF_MATRIX wf_outer(WF_VECTOR a, WF_VECTOR b)
{
    WF_MATRIX m;
    for (int row = 0; row < WF_SIZE; row++)
        for (int column = 0; column < WF_SIZE; column++)
            m[row][column] = a[row] * b[column];
    return m;
}

// The matrix with this diagonal.
WF_FUNCTION WF_MATRIX wf_diagonal(WF_VECTOR v)
{
    WF_MATRIX m;
    for (int row = 0; row < WF_SIZE; row++)
        for (int column = 0; column < WF_SIZE; column++)
            m[row][column] = row == column ? v[row] : 0;
    return m;
}

// The diagonal of this matrix.
WF_FUNCTION WF_VECTOR wf_diagonal(WF_MATRIX m)
{
    WF_VECTOR v;
    for (int k = 0; k < WF_SIZE; k++)
        v[k] = m[k][k];
    return v;
}

WF_FUNCTION WF_REAL wf_trace(WF_MATRIX m)
{
    return wf_sum(wf_diagonal(m));
}

WF_FUNCTION WF_VECTOR wf_mul(WF_MATRIX m, WF_VECTOR v)
{
    WF_VECTOR result;
    for (int k = 0; k < WF_SIZE; k++)
        result[k] = wf_dot(wf_row(m, k), v);
    return result;
}

// The row vector v times m.
WF_FUNCTION WF_VECTOR wf_mul(WF_VECTOR v, WF_MATRIX m)
{
    return wf_mul(wf_transpose(m), v);
}

// The sum of the products of corresponding entries.
WF_FUNCTION WF_REAL wf_dot(WF_MATRIX a, WF_MATRIX b)
{
    WF_VECTOR sums;
    for (int k = 0; k < WF_SIZE; k++)
        sums[k] = wf_dot(wf_row(a, k), wf_row(b, k));
    return wf_sum(sums);
}

#if WF_SIZE < 4
#include <weft/kernel/decomposition.h>
#endif

#undef WF_SIZE
#undef WF_VECTOR
#undef WF_MATRIX
