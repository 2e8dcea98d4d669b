// The fast paths of loads, stores and sums whose lanes go side by side, or all to one place. `scalar`, `count` and
// `stride` are constants, so that all of the index arithmetic here folds away.
//
// `values` is an array of `count` vectors of a 32-bit or 64-bit scalar, seen here as registers of 32-bit words.
#ifndef WEFT_CPU_MEMORY_H
#define WEFT_CPU_MEMORY_H

#define WF_CACHE_LINE 64
#define WF_MASKS_ARE_FREE (sizeof(wf_boolv) < WF_BYTES)

// The words in a scalar, which is also the registers in a vector of them.
WF_INLINE int wf_words(wf_scalar scalar)
{
    return scalar == WF_SCALAR_I64 || scalar == WF_SCALAR_U64 || scalar == WF_SCALAR_F64 ? 2 : 1;
}

// Adds as `scalar`s, whatever the number of bytes.
#define WF_ADD_AS(scalar, bytes, a, b)                               \
    ((scalar) == WF_SCALAR_F32   ? WF_ADD_TYPED(wf_f32, bytes, a, b) \
     : (scalar) == WF_SCALAR_F64 ? WF_ADD_TYPED(wf_f64, bytes, a, b) \
     : wf_words(scalar) == 1     ? WF_ADD_TYPED(wf_u32, bytes, a, b) \
                                 : WF_ADD_TYPED(wf_u64, bytes, a, b))
#define WF_ADD_TYPED(S, bytes, a, b) (__typeof__(a))((WF_VECTOR(S, bytes))(a) + (WF_VECTOR(S, bytes))(b))
#define WF_VECTOR(S, bytes) __typeof__(S) __attribute__((vector_size(bytes)))

// A register that changes no bit of what it is added to.
WF_INLINE wf_i32v wf_nothing(wf_scalar scalar)
{
    return scalar == WF_SCALAR_F32   ? (wf_i32v)wf_splat_f32v(-0.0f)
           : scalar == WF_SCALAR_F64 ? (wf_i32v)wf_splat_f64h(-0.0)
                                     : (wf_i32v){0};
}

// Zeroes the other words.
WF_INLINE wf_i32v wf_only(wf_boolv mask, wf_i32v words)
{
    return WF_MASKS_ARE_FREE ? wf_select_i32v(mask, words, (wf_i32v){0}) : words & wf_words_of_mask(mask);
}

// Lane k is word `index[k]` of up to four registers laid end to end.
WF_INLINE wf_i32v wf_pick(const wf_i32v *registers, int count, wf_i32v index)
{
    wf_i32v low = wf_permute(registers[0], registers[count > 1], index & (2 * WF_LANES - 1));
    if (count <= 2)
        return low;
    wf_i32v high = wf_permute(registers[2], registers[count - 1], index & (2 * WF_LANES - 1));
    return wf_select_i32v(wf_mask_of_words(index >= 2 * WF_LANES), high, low);
}

// A run is the memory of consecutive lanes, each `stride` scalars (at most 4) after the one before. It fills
// `stride * words` registers. These are the scalars, counted from its start, that the words of one register belong to.
WF_INLINE wf_i32v wf_run_scalars(int words, int index)
{
    return (WF_IOTA + index * WF_LANES) / words;
}

WF_INLINE wf_boolv wf_run_mask(wf_boolv mask, int words, int count, int stride, int index)
{
    if (words * stride == 1)
        return mask;
#ifdef WEFT_CPU_VECTOR_MASKS_H
    if (stride == 1)
        return (wf_boolv)(index ? wf_high_mask(mask) : wf_low_mask(mask));
#endif
    wf_i32v scalars = wf_run_scalars(words, index), lanes = wf_words_of_mask(mask);
    return wf_mask_of_words(wf_reorder(lanes, scalars / stride) & (scalars % stride < count));
}

// Whether to spare a run its masks. A masked access misses the cache far more slowly than a plain one, and some
// processors are slow to store through a mask at all. With mask registers and a prefetch, testing costs more.
WF_INLINE bool wf_run_is_whole(wf_boolv mask, int count, int stride)
{
    return !(WF_MASKS_ARE_FREE && stride == 1) && !WF_UNLIKELY(count < stride || !wf_all(mask));
}

// One register of the run that holds the values.
WF_INLINE wf_i32v wf_run_register(const wf_i32v *values, int words, int count, int stride, int index)
{
    if (stride == 1)
        return values[index];
#ifdef WF_TRANSPOSES_QUADS
    if (words == 1)
        return wf_interleave(values, count, stride, index);
#endif
    wf_i32v halves[4], scalars = wf_run_scalars(words, index % stride);
    if (words == 1 && stride == 4 && count > 2) { // in two rounds, the first of which two registers share
        wf_i32v pairs = WF_IOTA % 2 * WF_LANES + WF_IOTA / 2 + index / 2 * WF_HALF, lane = scalars / 4 % WF_HALF;
        return wf_permute(wf_permute(values[0], values[1], pairs), wf_permute(values[2], values[count - 1], pairs),
                          WF_IOTA / 2 % 2 * WF_LANES + 2 * lane + WF_IOTA % 2);
    }
    WF_UNROLLED (c, count)
        halves[c] = values[c * words + index / stride];
    return wf_pick(halves, count, scalars % stride * WF_LANES + scalars / stride * words + WF_IOTA % words);
}

// The other way: one register of the values in a run.
WF_INLINE wf_i32v wf_value_register(const wf_i32v *run, int words, int count, int stride, int index)
{
    if (stride == 1)
        return run[index];
#ifdef WF_TRANSPOSES_QUADS
    if (words == 1)
        return wf_deinterleave(run, stride, index);
#endif
    if (words == 1 && stride == 4 && count > 1) {
        wf_i32v pairs = WF_IOTA / 2 * 4 + WF_IOTA % 2 + index / 2 * 2;
        return wf_permute(wf_permute(run[0], run[1], pairs), wf_permute(run[2], run[3], pairs),
                          2 * WF_IOTA + index % 2);
    }
    return wf_pick(&run[index % words ? stride : 0], stride,
                   (WF_IOTA / words * stride + index / words) * words + WF_IOTA % words);
}

// Whether a launch that streams this many bytes for each thread is past the nearer caches.
WF_INLINE bool wf_streams_far(const wf_work *work, int bytes_of_a_thread)
{
    return work->grid[0] * work->grid[1] * work->grid[2] * work->grid[3] > (2 << 20) / bytes_of_a_thread;
}

// Fetches what later vectors of threads will reach. The processor does so too, but not far enough for many streams.
// For less than a line to each vector, the instructions cost more than they save, unless it `is_one_of_many`.
WF_INLINE void wf_fetch_onward(const char *address, int bytes, bool is_one_of_many)
{
    enum { DISTANCE = 1024 };
    WF_UNROLLED (line, bytes < WF_CACHE_LINE && !is_one_of_many ? 0 : (bytes + WF_CACHE_LINE - 1) / WF_CACHE_LINE)
        __builtin_prefetch(address + DISTANCE + (ptrdiff_t)line * WF_CACHE_LINE);
}

// Fetches what a loop will reach some trips from now, if it goes on from `address` as it came from `*last`.
WF_INLINE void wf_look_ahead(uintptr_t *last, const char *address, int bytes_of_a_lane)
{
    enum { TRIPS = 4 };
    const char *ahead = address + TRIPS * ((uintptr_t)address - *last);
    *last = (uintptr_t)address;
    WF_UNROLLED (line, (bytes_of_a_lane * WF_LANES + WF_CACHE_LINE - 1) / WF_CACHE_LINE)
        __builtin_prefetch(ahead + (ptrdiff_t)line * WF_CACHE_LINE);
}

// `is_edge` says that some lanes are likely to be idle, so that it is no use testing for none.
WF_INLINE void wf_load_run(void *values, const char *address, wf_boolv mask, bool is_edge, wf_scalar scalar, int count,
                           int stride)
{
    int words = wf_words(scalar);
    wf_i32v run[8];
    if (!is_edge && wf_run_is_whole(mask, count, stride))
        WF_UNROLLED (r, stride * words)
            run[r] = ((const wf_unaligned *)address)[r];
    else
        WF_UNROLLED (r, stride * words)
            run[r] = wf_load_words(address + (ptrdiff_t)r * WF_BYTES, wf_run_mask(mask, words, count, stride, r));
    WF_UNROLLED (r, count * words)
        ((wf_i32v *)values)[r] = wf_value_register(run, words, count, stride, r);
}

// Whether to store some registers whole, in place of through a mask. The territory may be NULL.
WF_INLINE bool wf_owns(const wf_territory *territory, const char *address, int registers)
{
    return !WF_MASKS_ARE_FREE && territory &&
           WF_LIKELY((uintptr_t)address - territory->begin <
                     (uint64_t)wf_not_negative(territory->size - (int64_t)registers * WF_BYTES + 1));
}

// Stores the values, plus what is at `source` if it `adds`. That is `address`, unless the territory is NULL.
WF_INLINE void wf_write_run(const void *values, char *address, const char *source, bool adds,
                            const wf_territory *territory, wf_boolv mask, bool is_edge, wf_scalar scalar, int count,
                            int stride)
{
    int words = wf_words(scalar);
    wf_unaligned *target = (wf_unaligned *)address;
    wf_i32v run[8];
    WF_UNROLLED (r, stride * words)
        run[r] = wf_run_register(values, words, count, stride, r);
    if (!is_edge && wf_run_is_whole(mask, count, stride)) {
        WF_UNROLLED (r, stride * words)
            target[r] = adds ? WF_ADD_AS(scalar, WF_BYTES, run[r], ((const wf_unaligned *)source)[r]) : run[r];
    } else if (wf_owns(territory, address, stride * words)) {
        WF_UNROLLED (r, stride * words) {
            wf_i32v old = target[r];
            target[r] = wf_select_i32v(wf_run_mask(mask, words, count, stride, r),
                                       adds ? WF_ADD_AS(scalar, WF_BYTES, run[r], old) : run[r], old);
        }
    } else {
        WF_UNROLLED (r, stride * words) {
            wf_boolv used = wf_run_mask(mask, words, count, stride, r);
            if (adds)
                run[r] = WF_ADD_AS(scalar, WF_BYTES, run[r], wf_load_words(source + (ptrdiff_t)r * WF_BYTES, used));
            wf_store_words(address + (ptrdiff_t)r * WF_BYTES, used, run[r]);
        }
    }
}

// Stores up to 16 bytes of a row, plus those at `source` if it `adds`. It goes in pieces that touch nothing else, and
// that a later load can be forwarded from.
WF_INLINE void wf_move_row(char *to, wf_quad row, const char *source, bool adds, wf_scalar scalar, int bytes)
{
    if (adds) {
        wf_quad old = {0};
        if (bytes == 16)
            memcpy(&old, source, 16);
        else if (bytes >= 8)
            old = (wf_quad)(wf_pair){*(const double *)source, 0};
        if (bytes % 8) {
            wf_quad last = {((const float *)source)[bytes / 4 - 1], 0, 0, 0};
            old = bytes == 4 ? last : __builtin_shufflevector(old, last, 0, 1, 4, 5);
        }
        row = WF_ADD_AS(scalar, 16, old, row);
    }
    if (bytes == 16)
        memcpy(to, &row, 16);
    else if (bytes >= 8)
        *(double *)to = ((wf_pair)row)[0];
    if (bytes % 8)
        ((float *)to)[bytes / 4 - 1] = row[bytes / 4 - 1];
}

WF_INLINE double wf_sum_lanes(wf_f64v a)
{
    wf_f64h both = a.low + a.high;
    WF_UNROLLED (k, WF_HALF / 2)
        both[k] += both[k + WF_HALF / 2];
    return WF_HALF == 2   ? both[0]
           : WF_HALF == 4 ? both[0] + both[1]
                          : (both[0] + both[1]) + (both[2 % WF_HALF] + both[3 % WF_HALF]);
}

// Adds the sum over all lanes of each floating-point value to consecutive scalars at one address.
WF_INLINE void wf_add_across(const void *values, char *address, wf_scalar scalar, int count)
{
    if (scalar == WF_SCALAR_F64) {
        WF_UNROLLED (c, count)
            ((double *)address)[c] += wf_sum_lanes(((const wf_f64v *)values)[c]);
        return;
    }
    WF_UNROLLED (chunk, (count + 3) / 4) {
        const wf_f32v *terms = (const wf_f32v *)values + 4 * (ptrdiff_t)chunk;
        int last = count - 4 * chunk < 4 ? count - 4 * chunk - 1 : 3;
        wf_quad sums =
            wf_sum_four(terms[0], terms[last > 0], terms[last > 1 ? 2 : 0], terms[last > 1 ? last : last > 0]);
        char *target = address + 16 * (ptrdiff_t)chunk;
        wf_move_row(target, sums, target, true, scalar, 4 * (last + 1));
    }
}

#endif
