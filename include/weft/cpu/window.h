// Sums into neighbouring elements of a row, as a stencil's adjoint makes them. In memory each would overlap the last
// and wait for it. So they are shifted into line and added up in registers, which slide along the row with the threads.
#ifndef WEFT_CPU_WINDOW_H
#define WEFT_CPU_WINDOW_H

#define WF_MAX_WINDOW_SPAN 16

// For each scalar of an element, the sums from a whole number of vectors before or after the first lane's point. They
// then meet memory where the thread's other accesses do, and at the ends of a row they seldom need a mask.
typedef struct wf_window {
    wf_i32v sums[4][5 + 2 * WF_MAX_WINDOW_SPAN / WF_LANES];
    uint64_t touched; // a bit for each element
} wf_window;

// How far a window begins before its lowest element, which is `place` from the point.
WF_INLINE int wf_window_lead(int64_t place)
{
    return (int)(place & (WF_LANES - 1));
}

// Adds the values to the elements `shift` places further on.
WF_INLINE void wf_window_add(wf_window *window, const void *values, wf_boolv mask, wf_scalar scalar, int count,
                             int shift)
{
    int words = wf_words(scalar), whole = shift * words / WF_LANES, rest = shift * words % WF_LANES;
    window->touched |= (uint64_t)wf_bits(mask) << (unsigned)shift;
    WF_UNROLLED (c, count) {
        wf_i32v padded[4] = {{0}};
        WF_UNROLLED (r, words)
            padded[1 + r] = wf_only(wf_run_mask(mask, words, 1, 1, r), ((const wf_i32v *)values)[c * words + r]);
        WF_UNROLLED (r, words + (rest > 0)) {
            wf_i32v *sum = &window->sums[c][whole + r];
            wf_i32v shifted = rest ? wf_permute(padded[r], padded[r + 1], WF_IOTA + (WF_LANES - rest)) : padded[r + 1];
            *sum = WF_ADD_AS(scalar, WF_BYTES, *sum, shifted);
        }
    }
}

// Adds the first WF_LANES elements to memory, and moves on by as many. No shift was more than `span`.
WF_INLINE void wf_window_slide(wf_window *window, char *address, const wf_territory *territory, wf_scalar scalar,
                               int count, int span)
{
    int words = wf_words(scalar), length = words + (span * words + WF_LANES - 1) / WF_LANES;
    wf_i32v first[8];
    WF_UNROLLED (c, count) {
        WF_UNROLLED (r, words)
            first[c * words + r] = window->sums[c][r];
        WF_UNROLLED (r, length)
            window->sums[c][r] = r + words < length ? window->sums[c][r + words] : (wf_i32v){0};
    }
    if (!WF_MASKS_ARE_FREE && WF_LIKELY(~window->touched % (1U << WF_LANES) == 0))
        wf_write_run(first, address, address, true, NULL, wf_splat_boolv(true), false, scalar, count, count);
    else if (window->touched % (1U << WF_LANES))
        wf_write_run(first, address, address, true, territory, wf_mask_of_bits((unsigned)window->touched), true, scalar,
                     count, count);
    window->touched >>= (unsigned)WF_LANES;
}

#endif
