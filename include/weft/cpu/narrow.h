// Loads and stores of scalars under 32 bits, which vectors hold widened.
#ifndef WEFT_CPU_NARROW_H
#define WEFT_CPU_NARROW_H

// One scalar from each lane, packed as in memory.
typedef union wf_narrow {
    wf_i8 i8 __attribute__((vector_size(WF_LANES)));
    wf_u8 u8 __attribute__((vector_size(WF_LANES)));
    wf_i16 i16 __attribute__((vector_size(2 * WF_LANES)));
    wf_halves u16;
    char bytes[2 * WF_LANES];
} wf_narrow;

WF_INLINE size_t wf_narrow_size(wf_scalar scalar)
{
    return scalar <= WF_SCALAR_U8 ? 1 : 2;
}

WF_INLINE wf_i32v wf_widened(wf_narrow packed, wf_scalar scalar)
{
    if (scalar == WF_SCALAR_F16)
        return (wf_i32v)wf_floats_of_halves(packed.u16);
    if (wf_narrow_size(scalar) == 1)
        packed.i16 = scalar == WF_SCALAR_I8 ? __builtin_convertvector(packed.i8, __typeof__(packed.i16))
                                            : __builtin_convertvector(packed.u8, __typeof__(packed.i16));
    return scalar == WF_SCALAR_U16 ? __builtin_convertvector(packed.u16, wf_i32v)
                                   : __builtin_convertvector(packed.i16, wf_i32v);
}

WF_INLINE wf_narrow wf_narrowed(wf_i32v words, wf_scalar scalar)
{
    wf_narrow packed = {.u16 = scalar == WF_SCALAR_F16 ? wf_halves_of_floats((wf_f32v)words)
                                                       : __builtin_convertvector(words, wf_halves)};
    if (wf_narrow_size(scalar) == 1)
        packed.u8 = __builtin_convertvector(packed.u16, __typeof__(packed.u8));
    return packed;
}

// `is_dense` promises that the offsets go up by one scalar from lane to lane.
WF_INLINE void wf_load_narrow(void *values, const char *base, wf_i64v offsets, bool is_dense, wf_boolv mask,
                              wf_scalar scalar, int count)
{
    size_t size = wf_narrow_size(scalar);
    WF_UNROLLED (c, count) {
        wf_narrow packed = {.u16 = {0}};
        if (is_dense && wf_all(mask))
            memcpy(&packed, base + wf_first_i64v(offsets), size * WF_LANES);
        else
            WF_EACH_LANE (lane, wf_bits(mask))
                memcpy(packed.bytes + lane * size, base + ((const int64_t *)&offsets)[lane] + (size_t)c * size, size);
        ((wf_i32v *)values)[c] = wf_widened(packed, scalar);
    }
}

WF_INLINE void wf_store_narrow(const void *values, char *base, wf_i64v offsets, bool is_dense, wf_boolv mask,
                               wf_scalar scalar, int count)
{
    size_t size = wf_narrow_size(scalar);
    WF_UNROLLED (c, count) {
        wf_narrow packed = wf_narrowed(((const wf_i32v *)values)[c], scalar);
        if (is_dense && wf_all(mask))
            memcpy(base + wf_first_i64v(offsets), &packed, size * WF_LANES);
        else
            WF_EACH_LANE (lane, wf_bits(mask))
                memcpy(base + ((const int64_t *)&offsets)[lane] + (size_t)c * size, packed.bytes + lane * size, size);
    }
}

#endif
