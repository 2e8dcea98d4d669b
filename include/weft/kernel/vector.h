// The functions that vectors of every size and scalar type have. Included once for each.

// A pointer to one scalar of a vector, or of a matrix counted row by row: Clang refuses &v.x.
WF_OVERLOADED WF_REAL *wf_component(WF_VECTOR *vector, int index);

WF_FUNCTION WF_REAL wf_sum(WF_VECTOR v)
{
    WF_REAL sum = v[0];
    for (int k = 1; k < WF_SIZE; k++)
        sum += v[k];
    return sum;
}

WF_FUNCTION WF_REAL wf_dot(WF_VECTOR a, WF_VECTOR b)
{
    return wf_sum(a * b);
}

#define WF_BY_COMPONENT(name, parameters, ...) \
    WF_FUNCTION WF_VECTOR name parameters      \
    {                                          \
        for (int k = 0; k < WF_SIZE; k++)      \
            v[k] = name(__VA_ARGS__);          \
        return v;                              \
    }
WF_BY_COMPONENT(wf_abs, (WF_VECTOR v), v[k])
WF_BY_COMPONENT(wf_sign, (WF_VECTOR v), v[k])
WF_BY_COMPONENT(wf_min, (WF_VECTOR v, WF_VECTOR w), v[k], w[k])
WF_BY_COMPONENT(wf_max, (WF_VECTOR v, WF_VECTOR w), v[k], w[k])
WF_BY_COMPONENT(wf_clamp, (WF_VECTOR v, WF_VECTOR low, WF_VECTOR high), v[k], low[k], high[k])
#undef WF_BY_COMPONENT
