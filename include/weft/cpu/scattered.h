// The fast paths of loads, stores and sums whose lanes may go anywhere. The conventions are those of memory.h.
#ifndef WEFT_CPU_SCATTERED_H
#define WEFT_CPU_SCATTERED_H

// Where each lane's scalars are, in bytes from some base. An idle lane has the offset of one that is not, so it is safe
// to load from. Taking a lane from memory is cheaper than from a register, even each time anew: hence `volatile`.
typedef struct wf_offsets {
    volatile int64_t *at;
    wf_i64v lanes;
} wf_offsets;

// The offset of the first active lane, or `otherwise` if there is none.
WF_INLINE int64_t wf_first_offset(wf_i64v bytes, wf_boolv mask, int64_t otherwise)
{
    return wf_any(mask) ? ((const int64_t *)&bytes)[__builtin_ctz(wf_bits(mask))] : otherwise;
}

// `room` is two registers of memory. `idle`, the offset for idle lanes, is worked out only if there are any.
#define WF_OFFSETS(room, bytes, mask, idle) \
    wf_offsets_in(room, WF_UNLIKELY(!wf_all(mask)) ? wf_select_i64v(mask, bytes, wf_splat_i64v(idle)) : (bytes))

WF_INLINE wf_offsets wf_offsets_in(volatile wf_i64h *room, wf_i64v bytes)
{
    room[0] = bytes.low;
    room[1] = bytes.high;
    return (wf_offsets){(volatile int64_t *)room, bytes};
}

// Whether the offsets turn out to go up by `step` from each lane to the next.
WF_INLINE bool wf_are_steady(wf_offsets offsets, int step)
{
    return wf_all(wf_eq_i64v(offsets.lanes, wf_ramp_i64v(wf_first_i64v(offsets.lanes), step)));
}

#if defined(__SANITIZE_ADDRESS__)
#define WF_PAGE_SIZE 1
#elif defined(__has_feature)
#define WF_PAGE_SIZE (__has_feature(address_sanitizer) ? 1 : 4096)
#else
#define WF_PAGE_SIZE 4096
#endif

WF_OUTLINE __attribute__((cold)) void wf_gather_three(wf_i32v *words, const char *base, const volatile int64_t *offsets)
{
    wf_gather_words(words, base, offsets, 2);
    wf_gather_words(words + 2, base + 8, offsets, 1);
}

// Three words are loaded as four, unless the fourth would be on another page.
WF_INLINE void wf_gather_chunk(wf_i32v *words, const char *base, wf_offsets offsets, int count)
{
    if (count != 3) {
        wf_gather_words(words, base, offsets.at, count);
        return;
    }
    wf_u32v ends = wf_u32_of_i64v(offsets.lanes) + (wf_u32)(uintptr_t)(base + 12);
    wf_i32v four[4];
    if (WF_UNLIKELY(wf_any(wf_eq_u32v(ends % WF_PAGE_SIZE, wf_splat_u32v(0))))) {
        wf_i32v three[3];
        wf_gather_three(three, base, offsets.at);
        WF_UNROLLED (c, 3)
            four[c] = three[c];
    } else {
        wf_gather_words(four, base, offsets.at, 4);
    }
    WF_UNROLLED (c, 3)
        words[c] = four[c];
}

WF_INLINE void wf_gather(void *values, const char *base, wf_offsets offsets, wf_scalar scalar, int count)
{
    if (wf_words(scalar) == 1) {
        WF_UNROLLED (chunk, (count + 3) / 4)
            wf_gather_chunk((wf_i32v *)values + 4 * (ptrdiff_t)chunk, base + 16 * (ptrdiff_t)chunk, offsets,
                            count - 4 * chunk < 4 ? count - 4 * chunk : 4);
        return;
    }
    WF_UNROLLED (r, 2 * count) {
        wf_f64h half = {0};
        WF_UNROLLED (k, WF_HALF)
            half[k] = ((const double *)(base + offsets.at[r % 2 * WF_HALF + k]))[r / 2];
        ((wf_f64h *)values)[r] = half;
    }
}

// Moves the words of one vector up by some lanes. Those that come in are not to be used.
WF_INLINE void wf_shift_up(wf_i32v *shifted, const wf_i32v *value, int words, int lanes)
{
    WF_UNROLLED (r, words)
        shifted[r] = wf_permute(value[0], value[r], WF_IOTA + ((r ? WF_LANES : 2 * WF_LANES) - lanes * words));
}

// Sums into one place wait for each other in memory. So where neighbouring lanes share a place, as they do when the
// indices are sorted, this adds up their values in the last of them. Returns the lanes that are left to write.
WF_INLINE unsigned wf_sum_repeats(wf_i32v *values, wf_offsets offsets, unsigned active, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    wf_i64v before;
    wf_shift_up((wf_i32v *)&before, (const wf_i32v *)&offsets.lanes, 2, 1);
    unsigned repeats = wf_bits(wf_eq_i64v(offsets.lanes, before)) & active & active << 1U, reach = repeats;
    if (__builtin_popcount(repeats) < WF_LANES / 4)
        return active;
    WF_UNROLLED (step, __builtin_ctz(WF_LANES)) {
        WF_UNROLLED (c, count) {
            wf_i32v shifted[2], *value = values + (ptrdiff_t)c * words;
            wf_shift_up(shifted, value, words, 1 << step);
            WF_UNROLLED (r, words)
                value[r] = wf_select_i32v(wf_run_mask(wf_mask_of_bits(reach), words, 1, 1, r),
                                          WF_ADD_AS(scalar, WF_BYTES, value[r], shifted[r]), value[r]);
        }
        reach &= reach << (1U << (unsigned)step);
    }
    return active & ~(repeats >> 1U);
}

// The scalars of an element go in chunks of up to 16 bytes.
WF_INLINE int wf_chunk_count(int words, int count, int chunk)
{
    int most = 4 / words;
    return count - chunk * most < most ? count - chunk * most : most;
}

WF_INLINE int wf_chunk_stride(int words, int count, int chunk)
{
    return wf_chunk_count(words, count, chunk) == 3 ? 4 : wf_chunk_count(words, count, chunk);
}

WF_INLINE void wf_scatter_lane(const wf_i32v *rows, char *base, const char *source, bool adds, wf_offsets offsets,
                               wf_scalar scalar, int count, ptrdiff_t lane)
{
    int words = wf_words(scalar);
    int64_t offset = offsets.at[lane];
    WF_UNROLLED (chunk, (count * words + 3) / 4)
        wf_move_row(base + offset + 16 * (ptrdiff_t)chunk,
                    (const char *)&rows[4 * (ptrdiff_t)chunk] + lane * wf_chunk_stride(words, count, chunk) * words * 4,
                    source + offset + 16 * (ptrdiff_t)chunk, adds, scalar,
                    wf_chunk_count(words, count, chunk) * words * 4);
}

// Stores the values, plus what is at `source` if it `adds`, one lane after another.
WF_INLINE void wf_scatter(const void *values, char *base, const char *source, bool adds, wf_offsets offsets,
                          wf_boolv mask, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    wf_i32v terms[WF_MAX_SCATTERED_WORDS], rows[WF_MAX_SCATTERED_WORDS];
    WF_UNROLLED (r, count * words)
        terms[r] = ((const wf_i32v *)values)[r];

    unsigned lanes = adds ? wf_sum_repeats(terms, offsets, wf_bits(mask), scalar, count) : wf_bits(mask);
    WF_UNROLLED (chunk, (count * words + 3) / 4) {
        int stride = wf_chunk_stride(words, count, chunk);
        WF_UNROLLED (r, stride * words)
            rows[4 * chunk + r] =
                wf_run_register(terms + 4 * (ptrdiff_t)chunk, words, wf_chunk_count(words, count, chunk), stride, r);
    }
    __asm__("" : "+m"(rows)); // or the compiler would extract the lanes from registers

    if (lanes == (1U << WF_LANES) - 1)
        WF_UNROLLED (lane, WF_LANES)
            wf_scatter_lane(rows, base, source, adds, offsets, scalar, count, lane);
    else
        WF_EACH_LANE (lane, lanes)
            wf_scatter_lane(rows, base, source, adds, offsets, scalar, count, lane);
}

#endif
