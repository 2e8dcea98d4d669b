// The fast paths of loads, stores and sums whose lanes may go anywhere. The conventions are those of memory.h.
#ifndef WEFT_CPU_SCATTERED_H
#define WEFT_CPU_SCATTERED_H

// At least one lane must be active.
WF_INLINE wf_offsets wf_offsets_of(wf_i32v words, wf_boolv mask)
{
    if (WF_UNLIKELY(!wf_all(mask)))
        words = wf_select_i32v(mask, words, wf_reorder(words, wf_splat_i32v(__builtin_ctz(wf_bits(mask)))));
    return (wf_offsets){.lanes = words};
}

WF_INLINE wf_offsets wf_kept_offsets(const wf_i32v *kept)
{
    return (wf_offsets){.lanes = *kept, .kept = (const wf_i32 *)kept};
}

// Whether the offsets turn out to go up by `step` words from each lane to the next, as far as they are active.
WF_INLINE bool wf_are_steady(wf_offsets offsets, int step, wf_boolv mask)
{
    wf_i32v steady = wf_ramp_i32v(offsets.kept ? *offsets.kept : offsets.lanes[0], step);
    return !wf_any(wf_without_boolv(mask, wf_eq_i32v(offsets.lanes, steady)));
}

#if defined(__SANITIZE_ADDRESS__)
#define WF_PAGE_WORDS 1
#elif defined(__has_feature)
#define WF_PAGE_WORDS (__has_feature(address_sanitizer) ? 1 : 1024)
#else
#define WF_PAGE_WORDS 1024
#endif

WF_OUTLINE __attribute__((cold)) void wf_gather_three(wf_i32v *words, const char *base, wf_i32v lanes)
{
    wf_offsets offsets = {.lanes = lanes};
    wf_gather_words(words, base, offsets, 2);
    wf_gather_words(words + 2, base + 8, offsets, 1);
}

// Whether the word after an array's end is on the same page.
WF_INLINE bool wf_has_slack(const char *array, int64_t bytes)
{
    return ((uintptr_t)array + (uintptr_t)bytes) / 4 % WF_PAGE_WORDS != 0;
}

// Three words are loaded as four, unless the fourth might be on a page that is not the array's.
WF_INLINE void wf_gather_chunk(wf_i32v *words, const char *base, wf_offsets offsets, int count, bool has_slack)
{
    if (count != 3) {
        wf_gather_words(words, base, offsets, count);
        return;
    }
    wf_u32v ends = (wf_u32v)offsets.lanes + (wf_u32)((uintptr_t)base / 4 + 3);
    wf_i32v four[4];
    if (WF_UNLIKELY(!has_slack) && WF_UNLIKELY(wf_any(wf_eq_u32v(ends % WF_PAGE_WORDS, wf_splat_u32v(0))))) {
        wf_i32v three[3];
        wf_gather_three(three, base, offsets.lanes);
        WF_UNROLLED (c, 3)
            four[c] = three[c];
    } else {
        wf_gather_words(four, base, offsets, 4);
    }
    WF_UNROLLED (c, 3)
        words[c] = four[c];
}

WF_INLINE void wf_gather(void *values, const char *base, wf_offsets offsets, wf_scalar scalar, int count,
                         bool has_slack)
{
    if (wf_words(scalar) == 1) {
        WF_UNROLLED (chunk, (count + 3) / 4)
            wf_gather_chunk((wf_i32v *)values + 4 * (ptrdiff_t)chunk, base + 16 * (ptrdiff_t)chunk, offsets,
                            count - 4 * chunk < 4 ? count - 4 * chunk : 4, has_slack);
        return;
    }
    WF_UNROLLED (r, 2 * count) {
        wf_f64h half = {0};
        WF_UNROLLED (k, WF_HALF)
            half[k] = ((const double *)(base + wf_offset(offsets, r % 2 * WF_HALF + k)))[r / 2];
        ((wf_f64h *)values)[r] = half;
    }
}

// The same for all lanes, `step` words apart, whose offsets need no loading. Scalars are taken four words at a time,
// the last four overlapping those before.
WF_INLINE void wf_gather_regular(void *values, const char *base, int step, wf_scalar scalar, int count)
{
    wf_offsets offsets = {.step = step};
    if (wf_words(scalar) == 2 || count < 3) {
        wf_gather(values, base, offsets, scalar, count, false);
    } else if (count == 3) {
        wf_gather(values, base, offsets, scalar, 2, false);
        wf_gather((wf_i32v *)values + 2, base + 8, offsets, scalar, 1, false);
    } else {
        WF_UNROLLED (chunk, (count + 3) / 4) {
            ptrdiff_t first = 4 * chunk + 4 < count ? 4 * chunk : count - 4;
            wf_gather_words((wf_i32v *)values + first, base + 4 * first, offsets, 4);
        }
    }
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

// A lane's row of `length` words, at the start of a quad, from the registers that hold all rows.
WF_INLINE wf_quad wf_row_of(const wf_i32v *rows, int length, int lane)
{
    int word = lane * length;
    wf_quad quad = wf_quad_of((wf_f32v)rows[word / WF_LANES], word % WF_LANES / 4);
    return (wf_quad){quad[word % 4], quad[(word + 1) % 4], quad[(word + 2) % 4], quad[(word + 3) % 4]};
}

// The same from memory.
WF_INLINE wf_quad wf_row_at(const wf_i32v *rows, int length, int64_t lane)
{
    return length == 4   ? ((const wf_quad *)rows)[lane]
           : length == 2 ? (wf_quad)(wf_pair){((const double *)rows)[lane], 0}
                         : (wf_quad){((const float *)rows)[lane], 0, 0, 0};
}

// Each chunk has four registers of `rows` to itself.
WF_INLINE void wf_scatter_all(const wf_i32v *rows, char *base, const char *source, bool adds, wf_offsets offsets,
                              wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    WF_UNROLLED (lane, WF_LANES) {
        WF_UNROLLED (chunk, (count * words + 3) / 4) {
            ptrdiff_t offset = wf_offset(offsets, lane) + 16 * (ptrdiff_t)chunk;
            wf_quad row = wf_row_of(rows + 4 * (ptrdiff_t)chunk, wf_chunk_stride(words, count, chunk) * words, lane);
            wf_move_row(base + offset, row, source + offset, adds, scalar,
                        wf_chunk_count(words, count, chunk) * words * 4);
        }
    }
}

// Works on copies, so that only this path needs the vectors in memory.
WF_INLINE void wf_scatter_some(const wf_i32v *rows, char *base, const char *source, bool adds, wf_offsets offsets,
                               unsigned lanes, wf_scalar scalar, int count)
{
    int words = wf_words(scalar), chunks = (count * words + 3) / 4;
    wf_i32v copies[WF_MAX_SCATTERED_WORDS], places = offsets.lanes;
    WF_UNROLLED (chunk, chunks)
        WF_UNROLLED (r, wf_chunk_stride(words, count, chunk) * words)
            copies[4 * chunk + r] = rows[4 * chunk + r];
    WF_EACH_LANE (lane, lanes) {
        WF_UNROLLED (chunk, chunks) {
            ptrdiff_t offset = 4 * (ptrdiff_t)((const wf_i32 *)&places)[lane] + 16 * (ptrdiff_t)chunk;
            wf_quad row = wf_row_at(copies + 4 * (ptrdiff_t)chunk, wf_chunk_stride(words, count, chunk) * words, lane);
            wf_move_row(base + offset, row, source + offset, adds, scalar,
                        wf_chunk_count(words, count, chunk) * words * 4);
        }
    }
}

// Stores the values, plus what is at `source` if it `adds`, one lane after another.
WF_INLINE void wf_scatter(const void *values, char *base, const char *source, bool adds, wf_offsets offsets,
                          wf_boolv mask, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    wf_i32v rows[WF_MAX_SCATTERED_WORDS];
    unsigned lanes = wf_bits(mask);
    WF_UNROLLED (chunk, (count * words + 3) / 4) {
        int stride = wf_chunk_stride(words, count, chunk);
        WF_UNROLLED (r, stride * words)
            rows[4 * chunk + r] = wf_run_register((const wf_i32v *)values + 4 * (ptrdiff_t)chunk, words,
                                                  wf_chunk_count(words, count, chunk), stride, r);
    }
    if (lanes == (1U << WF_LANES) - 1)
        wf_scatter_all(rows, base, source, adds, offsets, scalar, count);
    else
        wf_scatter_some(rows, base, source, adds, offsets, lanes, scalar, count);
}

#endif
