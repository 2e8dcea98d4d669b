// Singular value, polar and symmetric eigenvalue decompositions. Included once for 2x2 and 3x3 in each precision.
//
// The factors are found by Jacobi rotations, which are not differentiated. Each factor then gets its first-order change
// under m less a constant copy of m: that is zero, but has the derivative of m. Only wf_polar goes on to higher orders,
// since those of the others have no limit where values repeat.

#define WF_EACH_PAIR(p, q)                \
    for (int p = 0; (p) < WF_SIZE; (p)++) \
        for (int q = (p) + 1; (q) < WF_SIZE; (q)++)

// Negligible beside 1, and yet with a square that is a normal number.
#define WF_TINY WF_BY_PRECISION(1e-18, 1e-150)

WF_FUNCTION void wf_detail_turn_columns(WF_MATRIX *m, int p, int q, WF_REAL cosine, WF_REAL sine)
{
    for (int k = 0; k < WF_SIZE; k++) {
        WF_REAL first = (*m)[k][p], second = (*m)[k][q];
        (*m)[k][p] = cosine * first - sine * second;
        (*m)[k][q] = sine * first + cosine * second;
    }
}

// Entry (p, q) of what is to become diagonal: v' m v if m is symmetric, else v' m' m v. `image` is m v.
WF_FUNCTION WF_REAL wf_detail_coupling(WF_MATRIX image, WF_MATRIX v, bool is_symmetric, int p, int q)
{
    return wf_dot(wf_column(is_symmetric ? v : image, p), wf_column(image, q));
}

// Finds the rotation v, with the largest value first, and returns m v divided by `scale`.
WF_FUNCTION WF_MATRIX wf_detail_jacobi(WF_MATRIX m, bool is_symmetric, WF_MATRIX *v, WF_REAL *scale)
{
    *scale = WF_TINY * WF_TINY;
    for (int k = 0; k < WF_SIZE * WF_SIZE; k++)
        *scale = wf_max(*scale, wf_abs(m[k / WF_SIZE][k % WF_SIZE]));
    WF_MATRIX image = m / *scale;
    *v = wf_diagonal((WF_VECTOR)1);
    // The last sweep is one that meets only couplings of a few roundings.
    bool is_settled = false;
    for (int sweep = 0; sweep < 20 && !is_settled; sweep++) {
        is_settled = true;
        WF_EACH_PAIR (p, q) {
            WF_REAL first = wf_detail_coupling(image, *v, is_symmetric, p, p);
            WF_REAL second = wf_detail_coupling(image, *v, is_symmetric, q, q), gap = second - first;
            WF_REAL twice = 2 * wf_detail_coupling(image, *v, is_symmetric, p, q);
            WF_REAL yardstick = is_symmetric ? 1 : first * second;
            if (twice * twice > WF_BY_PRECISION(1e-11, 1e-28) * yardstick + WF_TINY * WF_TINY)
                is_settled = false;
            WF_REAL root = WF_MATH(sqrt)(gap * gap + twice * twice) + WF_TINY;
            WF_REAL tangent = twice / (gap + WF_MATH(copysign)(root, gap));
            WF_REAL cosine = 1 / WF_MATH(sqrt)(1 + tangent * tangent);
            wf_detail_turn_columns(&image, p, q, cosine, tangent * cosine);
            wf_detail_turn_columns(v, p, q, cosine, tangent * cosine);
        }
    }
    WF_EACH_PAIR (p, q) {
        if (wf_detail_coupling(image, *v, is_symmetric, p, p) < wf_detail_coupling(image, *v, is_symmetric, q, q)) {
            wf_detail_turn_columns(&image, p, q, 0, 1);
            wf_detail_turn_columns(v, p, q, 0, 1);
        }
    }
    return image;
}

// The factors of `fixed`, which is m as a constant. Returns the change in m, in their bases.
WF_FUNCTION WF_MATRIX wf_detail_svd(WF_MATRIX m, WF_MATRIX fixed, WF_MATRIX *u, WF_VECTOR *values, WF_MATRIX *v)
{
    WF_REAL scale;
    WF_MATRIX rest = wf_transpose(wf_detail_jacobi(fixed, false, v, &scale));
    *u = wf_diagonal((WF_VECTOR)1);
    // Givens rotations give a u even where m is singular.
    WF_EACH_PAIR (p, q) {
        WF_REAL x = rest[p][p], y = rest[p][q], square = x * x + y * y;
        if (!(square < WF_TINY * WF_TINY)) {
            WF_REAL inverse = 1 / WF_MATH(sqrt)(square);
            wf_detail_turn_columns(&rest, p, q, x * inverse, -y * inverse);
            wf_detail_turn_columns(u, p, q, x * inverse, -y * inverse);
        }
    }
    *values = wf_diagonal(rest) * scale;
    return wf_transpose(*u) * (m - fixed) * *v;
}

// Whether a sum or a difference of two of the values is lost in their rounding.
WF_FUNCTION bool wf_detail_vanishes(WF_REAL gap, WF_VECTOR values)
{
    WF_REAL largest = wf_max(wf_abs(values[0]), wf_abs(values[WF_SIZE - 1]));
    return wf_abs(gap) <= largest * WF_BY_PRECISION(0x1p-16, 0x1p-36) + WF_TINY * WF_TINY;
}

// The small rotation of a basis that comes from the symmetric part of `change` (sign 1) or from the rest (sign -1).
WF_FUNCTION WF_MATRIX wf_detail_spin(WF_MATRIX change, WF_VECTOR values, int sign)
{
    WF_MATRIX spin = wf_diagonal((WF_VECTOR)0);
    WF_EACH_PAIR (p, q) {
        WF_REAL gap = values[q] - sign * values[p];
        WF_REAL rate = wf_detail_vanishes(gap, values) ? 0 : 1 / (2 * gap);
        spin[p][q] = (change[p][q] + sign * change[q][p]) * rate;
        spin[q][p] = -spin[p][q];
    }
    return spin;
}

// m = u diag(values) v', where u and v are rotations. The values fall in magnitude, and the last has the sign of the
// determinant.
WF_FUNCTION void wf_svd(WF_MATRIX m, WF_MATRIX *u, WF_VECTOR *values, WF_MATRIX *v)
{
    WF_MATRIX left, right;
    WF_VECTOR fixed;
    WF_MATRIX change = wf_detail_svd(m, WF_SAME(freeze_once, m), &left, &fixed, &right);
    WF_MATRIX together = wf_detail_spin(change, fixed, 1), apart = wf_detail_spin(change, fixed, -1);
    *u = left + left * (together + apart);
    *v = right + right * (together - apart);
    *values = fixed + wf_diagonal(change);
}

// m = rotation stretch, where the stretch is symmetric.
WF_FUNCTION void wf_polar(WF_MATRIX m, WF_MATRIX *rotation, WF_MATRIX *stretch)
{
    WF_MATRIX u, v;
    WF_VECTOR values;
    WF_MATRIX change = wf_detail_svd(m, wf_stop_gradient(m), &u, &values, &v);
    WF_MATRIX spin = 2 * wf_detail_spin(change, values, -1), one = wf_diagonal((WF_VECTOR)1);
    // Each round makes one more derivative exact: it keeps one + spin orthogonal, and then the stretch symmetric.
    for (int order = 1; order < wf_builtin_order(); order++) {
        spin -= (one + spin) * (spin + wf_transpose(spin) + wf_transpose(spin) * spin) / 2;
        WF_MATRIX stretched = wf_transpose(one + spin) * (wf_diagonal(values) + change);
        spin += (one + spin) * (2 * wf_detail_spin(stretched, values, -1));
    }
    WF_MATRIX turn = (u + u * spin) * wf_transpose(v);
    WF_MATRIX rest = wf_transpose(turn) * m;
    *rotation = turn;
    *stretch = (rest + wf_transpose(rest)) / 2;
}

// The symmetric part of m is vectors diag(values) vectors', where `vectors` is a rotation. The values fall.
WF_FUNCTION void wf_eigen(WF_MATRIX m, WF_MATRIX *vectors, WF_VECTOR *values)
{
    WF_MATRIX symmetric = m / 2 + wf_transpose(m) / 2, fixed = WF_SAME(freeze_once, symmetric), v;
    WF_REAL scale;
    WF_MATRIX image = wf_detail_jacobi(fixed, true, &v, &scale);
    WF_VECTOR diagonal = wf_diagonal(wf_transpose(v) * image) * scale;
    WF_MATRIX change = wf_transpose(v) * (symmetric - fixed) * v;
    *vectors = v + v * wf_detail_spin(change, diagonal, 1);
    *values = diagonal + wf_diagonal(change);
}

// u diag(mapped) v', for factors of m from wf_svd or wf_eigen, and mapped[k] = f(values[k]). Where values repeat, the
// factors have no derivative, and that of the product depends on f in a way that only slopes[k] = f'(values[k]) tells.
WF_FUNCTION WF_MATRIX wf_recompose(WF_MATRIX m, WF_MATRIX u, WF_VECTOR values, WF_MATRIX v, WF_VECTOR mapped,
                                   WF_VECTOR slopes)
{
    WF_MATRIX change = wf_transpose(u) * (m - WF_SAME(freeze_once, m)) * v, middle = wf_diagonal(mapped);
    WF_EACH_PAIR (p, q) {
        if (wf_detail_vanishes(values[q] - values[p], values))
            middle[p][q] = middle[q][p] = (change[p][q] + change[q][p]) * (slopes[p] + slopes[q]) / 4;
    }
    return u * middle * wf_transpose(v);
}

#undef WF_EACH_PAIR
#undef WF_TINY
