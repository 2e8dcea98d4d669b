// Sums into neighbouring elements of a row, as a stencil's adjoint makes them. In memory each would overlap the last
// and wait for it. So they are shifted into line and added up in registers, which slide along the row with the threads.
#ifndef WEFT_CPU_WINDOW_H
#define WEFT_CPU_WINDOW_H

#define WF_MAX_WINDOW_SPAN 16

// What threads add at one distance from their points: this vector's, and the last register of the one before.
typedef struct wf_pane {
    wf_i32v terms[8], earlier[4];
} wf_pane;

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

WF_INLINE void wf_clear_window(wf_window *window, wf_scalar scalar, int count, int span)
{
    WF_UNROLLED (c, count)
        WF_UNROLLED (r, wf_words(scalar) + span * wf_words(scalar) / WF_LANES)
            window->sums[c][r] = wf_nothing(scalar);
    window->touched = 0;
}

WF_INLINE void wf_clear_pane(wf_pane *pane, wf_scalar scalar, int count)
{
    WF_UNROLLED (r, count * wf_words(scalar))
        pane->terms[r] = wf_nothing(scalar);
}

// Adds the values to the pane for the elements `shift` places further on.
WF_INLINE void wf_window_add(wf_window *window, wf_pane *pane, const void *values, wf_boolv mask, wf_scalar scalar,
                             int count, int shift)
{
    int words = wf_words(scalar);
    window->touched |= (uint64_t)wf_bits(mask) << (unsigned)shift;
    WF_UNROLLED (r, count * words)
        pane->terms[r] = WF_ADD_AS(scalar, WF_BYTES, pane->terms[r],
                                   wf_only(wf_run_mask(mask, words, 1, 1, r % words), ((const wf_i32v *)values)[r]));
}

// Shifts a pane into the window.
WF_INLINE void wf_window_take(wf_window *window, wf_pane *pane, wf_scalar scalar, int count, int shift)
{
    int words = wf_words(scalar), whole = shift * words / WF_LANES, rest = shift * words % WF_LANES;
    WF_UNROLLED (c, count) {
        WF_UNROLLED (r, words) {
            wf_i32v *sum = &window->sums[c][whole + r], term = pane->terms[c * words + r];
            wf_i32v shifted = rest ? wf_permute(pane->earlier[c], term, WF_IOTA + (WF_LANES - rest)) : term;
            *sum = WF_ADD_AS(scalar, WF_BYTES, *sum, shifted);
            pane->earlier[c] = term;
        }
    }
}

// Adds the first WF_LANES elements to memory, and moves on by as many. No shift was more than `span`. Unless some
// were touched, `array` may be NULL.
WF_INLINE void wf_window_slide(wf_window *window, char *array, int64_t offset, const wf_territory *territory,
                               wf_scalar scalar, int count, int span)
{
    int words = wf_words(scalar), length = words + span * words / WF_LANES;
    unsigned all = (1U << WF_LANES) - 1, touched = (unsigned)window->touched & all;
    wf_i32v first[8];
    WF_UNROLLED (c, count) {
        WF_UNROLLED (r, words)
            first[c * words + r] = window->sums[c][r];
        WF_UNROLLED (r, length)
            window->sums[c][r] = r + words < length ? window->sums[c][r + words] : wf_nothing(scalar);
    }
    if (!WF_MASKS_ARE_FREE && WF_LIKELY(touched == all))
        wf_write_run(first, array + offset, array + offset, true, NULL, wf_splat_boolv(true), false, scalar, count,
                     count);
    else if (touched)
        wf_write_run(first, array + offset, array + offset, true, territory, wf_mask_of_bits(touched), true, scalar,
                     count, count);
    window->touched >>= (unsigned)WF_LANES;
}

#endif
