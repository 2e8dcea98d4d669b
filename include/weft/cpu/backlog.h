// Sums to scattered places, put off until a short loop can add many. There they wait neither for their threads' long
// chains of arithmetic, nor, since neighbours are taken far apart, for each other when indices are sorted.
//
// A backlog has a record for each vector: the lanes' places, in words from the array's start, and then four registers
// of rows for each chunk.
#ifndef WEFT_CPU_BACKLOG_H
#define WEFT_CPU_BACKLOG_H

#define WF_BACKLOG_VECTORS (192 / WF_LANES)
#define WF_STRANDS 4

// The registers in a record, if a lane adds this many words.
#define WF_RECORD(words) (1 + ((words) + 3) / 4 * 4)

// Alternates `width` words of a with as many of b, from one half of each quad.
WF_INLINE wf_i32v wf_zip_quads(wf_i32v a, wf_i32v b, int width, int half)
{
    wf_i32v word = WF_IOTA % 4;
    return wf_permute(a, b,
                      WF_IOTA - word + 2 * half + (width == 1 ? word / 2 : word % 2) + word / width % 2 * WF_LANES);
}

// One register of a chunk's rows. Those of 32-bit scalars stay in their lanes' quads, which spares the slow shuffles.
WF_INLINE wf_i32v wf_rows_register(const wf_i32v *terms, int words, int count, int index)
{
    if (words == 2 || count == 1)
        return wf_run_register(terms, words, count, count, index);
    if (count == 2)
        return wf_zip_quads(terms[0], terms[1], 1, index);
    wf_i32v pairs = wf_zip_quads(terms[0], terms[1], 1, index / 2), word = WF_IOTA % 4;
    if (count == 3)
        return wf_permute(pairs, terms[2],
                          WF_IOTA - word + (1 - word / 2) * (index % 2 * 2 + word) + word / 2 * (WF_LANES + index));
    return wf_zip_quads(pairs, wf_zip_quads(terms[2], terms[3], 1, index / 2), 2, index % 2);
}

// The row of the lane that is at `place` in a quad.
WF_INLINE wf_quad wf_recorded_row(const wf_i32v *rows, int words, int stride, int64_t quad, int64_t place)
{
    int length = stride * words;
    const float *first =
        (const float *)rows +
        (words == 2 ? (4 * quad + place) * length : place * length / 4 * WF_LANES + 4 * quad + place * length % 4);
    return wf_row_at((const wf_i32v *)first, length, 0);
}

WF_INLINE bool wf_go_to_one_place(wf_offsets offsets)
{
    return (!offsets.kept || WF_UNLIKELY(offsets.kept[0] == offsets.kept[WF_LANES - 1])) &&
           wf_are_steady(offsets, 0, wf_splat_boolv(true));
}

// Writes a record of the values, and returns where the next goes.
WF_INLINE wf_i32v *wf_put_off(wf_i32v *record, const void *values, char *array, int64_t displacement,
                              wf_offsets offsets, wf_boolv mask, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    wf_i32v terms[WF_MAX_SCATTERED_WORDS];
    WF_UNROLLED (r, count * words)
        terms[r] = ((const wf_i32v *)values)[r];
    if (WF_UNLIKELY(!wf_all(mask)))
        WF_UNROLLED (r, count * words)
            terms[r] = wf_only(wf_run_mask(mask, words, 1, 1, r % words), terms[r]);
    if ((scalar == WF_SCALAR_F32 || scalar == WF_SCALAR_F64) && WF_UNLIKELY(wf_go_to_one_place(offsets))) {
        wf_add_across(terms, array + displacement + wf_offset(offsets, 0), scalar, count);
        return record;
    }
    record[0] = (wf_i32v)((wf_u32v)offsets.lanes + (wf_u32)(displacement >> 2));
    WF_UNROLLED (chunk, (count * words + 3) / 4)
        WF_UNROLLED (r, wf_chunk_stride(words, count, chunk) * words)
            record[1 + 4 * chunk + r] =
                wf_rows_register(terms + 4 * (ptrdiff_t)chunk, words, wf_chunk_count(words, count, chunk), r);
    return record + WF_RECORD(count * words);
}

// Adds records that add nothing until the strands are equally long. Returns that length, in registers.
WF_INLINE int64_t wf_even_out(wf_i32v *backlog, wf_i32v *end, wf_scalar scalar, int count)
{
    int record = WF_RECORD(count * wf_words(scalar));
    for (; (end - backlog) % (WF_STRANDS * (ptrdiff_t)record); end += record) {
        end[0] = backlog[0];
        WF_UNROLLED (r, record - 1)
            end[1 + r] = wf_nothing(scalar);
    }
    return (end - backlog) / WF_STRANDS;
}

// Adds strands of this length to the array.
WF_INLINE void wf_add_strands(const wf_i32v *backlog, int64_t length, char *array, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    for (const wf_i32v *first = backlog; first < backlog + length; first += WF_RECORD(count * words)) {
        _Pragma("GCC unroll 1") for (int64_t place = 0; place < 4; place++)
        {
            WF_UNROLLED (k, WF_LANES / 4 * WF_STRANDS) {
                int64_t quad = k / WF_STRANDS;
                const wf_i32v *record = first + k % WF_STRANDS * length;
                char *target = array + 4 * (ptrdiff_t)((const wf_i32 *)record)[4 * quad + place];
                WF_UNROLLED (chunk, (count * words + 3) / 4) {
                    int stride = wf_chunk_stride(words, count, chunk);
                    char *part = target + 16 * (ptrdiff_t)chunk;
                    wf_move_row(part, wf_recorded_row(record + 1 + 4 * (ptrdiff_t)chunk, words, stride, quad, place),
                                part, true, scalar, wf_chunk_count(words, count, chunk) * words * 4);
                }
            }
        }
    }
}

// Defines a function that adds a whole backlog to the array, and returns its start.
#define WF_DEFINE_CATCH_UP(name, scalar, count)                                                  \
    WF_OUTLINE wf_i32v *name(wf_i32v *backlog, wf_i32v *end, char *array)                        \
    {                                                                                            \
        wf_add_strands(backlog, wf_even_out(backlog, end, scalar, count), array, scalar, count); \
        return backlog;                                                                          \
    }

#endif
