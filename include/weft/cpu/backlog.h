// Sums to scattered places, put off until a short loop can add many. There they wait neither for their threads' long
// chains of arithmetic, nor, since neighbours are taken far apart, for each other when indices are sorted.
//
// A backlog has the lanes' places, in words from the array's start, and then their rows for each chunk in turn.
#ifndef WEFT_CPU_BACKLOG_H
#define WEFT_CPU_BACKLOG_H

#define WF_BACKLOG_LANES 192
#define WF_BACKLOG_VECTORS (WF_BACKLOG_LANES / WF_LANES)

// The registers that a backlog takes, if a lane adds this many words.
#define WF_BACKLOG_SIZE(words) (WF_BACKLOG_VECTORS * (1 + ((words) + 3) / 4 * 4))

// Adds the values to a backlog of `waiting` vectors, and returns how many it then has.
WF_INLINE int64_t wf_put_off(wf_i32v *backlog, int64_t waiting, const void *values, char *array, int64_t displacement,
                             wf_offsets offsets, wf_boolv mask, wf_scalar scalar, int count)
{
    int words = wf_words(scalar);
    wf_i32v terms[WF_MAX_SCATTERED_WORDS];
    WF_UNROLLED (r, count * words)
        terms[r] = ((const wf_i32v *)values)[r];
    if (WF_UNLIKELY(!wf_all(mask)))
        WF_UNROLLED (r, count * words)
            terms[r] = wf_select_i32v(wf_run_mask(mask, words, 1, 1, r % words), terms[r], (wf_i32v){0});
    if ((scalar == WF_SCALAR_F32 || scalar == WF_SCALAR_F64) && WF_UNLIKELY(wf_are_steady(offsets, 0))) {
        wf_add_across(terms, array + displacement + wf_offset(offsets, 0), scalar, count);
        return waiting;
    }
    backlog[waiting] = (wf_i32v)((wf_u32v)offsets.lanes + (wf_u32)(displacement >> 2));
    WF_UNROLLED (chunk, (count * words + 3) / 4) {
        int stride = wf_chunk_stride(words, count, chunk);
        wf_i32v *rows = backlog + (ptrdiff_t)(1 + 4 * chunk) * WF_BACKLOG_VECTORS + waiting * stride * words;
        WF_UNROLLED (r, stride * words)
            rows[r] =
                wf_run_register(terms + 4 * (ptrdiff_t)chunk, words, wf_chunk_count(words, count, chunk), stride, r);
    }
    return waiting + 1;
}

// Adds the whole backlog to the array, and returns 0.
WF_INLINE int64_t wf_catch_up(const wf_i32v *backlog, int64_t waiting, char *array, wf_scalar scalar, int count)
{
    enum { STRANDS = 4 };
    int words = wf_words(scalar);
    int64_t length = waiting * (WF_LANES / STRANDS);
    for (int64_t k = 0; k < length; k++) {
        WF_UNROLLED (strand, STRANDS) {
            int64_t lane = k + strand * length;
            char *target = array + 4 * (ptrdiff_t)((const wf_i32 *)backlog)[lane];
            WF_UNROLLED (chunk, (count * words + 3) / 4) {
                const wf_i32v *rows = backlog + (ptrdiff_t)(1 + 4 * chunk) * WF_BACKLOG_VECTORS;
                char *part = target + 16 * (ptrdiff_t)chunk;
                wf_move_row(part, wf_row_at(rows, wf_chunk_stride(words, count, chunk) * words, lane), part, true,
                            scalar, wf_chunk_count(words, count, chunk) * words * 4);
            }
        }
    }
    return 0;
}

#endif
