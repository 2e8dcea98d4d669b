// Fills, copies and sums between any two layouts.
#include "walk.cuh"

template <int bytes> WF_INLINE void move_word(int kind, char *target, char *source)
{
    typedef typename wf_word<bytes>::type word;
    word value = *(word *)source;
    if (kind == MOVE_SWAP)
        *(word *)source = *(word *)target;
    *(word *)target = value;
}

WF_ENTRY(weft_move, WF_PARAMETER move job)
{
    EACH_ITEM (position, job.walk.count) {
        int64_t offsets[2];
        locate(job.walk, job.target, job.source, position, offsets);
        char *target = job.target.bytes + offsets[0];
        char *source = (job.source.bytes ? job.source.bytes : (char *)job.literal) + offsets[1];
        if (job.kind == MOVE_OFFSETS)
            *(int64_t *)target = offsets[1];
        else if (job.item == 16)
            move_word<16>(job.kind, target, source);
        else if (job.item == 8)
            move_word<8>(job.kind, target, source);
        else if (job.item == 4)
            move_word<4>(job.kind, target, source);
        else if (job.item == 2)
            move_word<2>(job.kind, target, source);
        else
            move_word<1>(job.kind, target, source);
    }
}

template <class S, class T, int count> WF_INLINE void add_item(int kind, char *target, const char *source)
{
    wf_values<T, count> terms;
    wf_load<S, count * sizeof(S), false>(source, terms);
    if (kind == MOVE_ADD)
        wf_add_own<S, count * sizeof(S)>(target, target, terms);
    else
        wf_add_atomic<S, count * sizeof(S)>(target, terms);
}

WF_ENTRY(weft_add, WF_PARAMETER move job)
{
    EACH_ITEM (position, job.walk.count) {
        int64_t offsets[2];
        locate(job.walk, job.target, job.source, position, offsets);
        char *target = job.target.bytes + offsets[0];
        const char *source = (job.source.bytes ? job.source.bytes : job.literal) + offsets[1];
        switch (job.item) {
#define ADD(NAME, S, T)                                        \
    case WF_SCALAR_##NAME:                                     \
        add_item<wf_##S, wf_##T, 1>(job.kind, target, source); \
        break;
            EACH_SCALAR(ADD)
        default:
            add_item<float, float, 4>(job.kind, target, source);
        }
    }
}

WF_ENTRY(weft_fill, WF_PARAMETER fill job)
{
    for (int k = 0; k < MOST_ZEROED && job.target[k]; k++) {
        int64_t words = job.bytes[k] / 16;
        EACH_ITEM (position, words) {
            int64_t phase = job.period == 1 ? 0 : position - quotient_of(position, job.period) * job.period;
            ((uint4 *)job.target[k])[position] = ((const uint4 *)job.pattern)[phase];
        }
        EACH_ITEM (position, job.bytes[k] % 16)
            job.target[k][16 * words + position] = job.pattern[16 * (words % job.period) + position];
    }
}

template <class S, class T> WF_INLINE void share_tie(const tie_shares &job, int64_t offset)
{
    S *gradient = (S *)(job.gradient + offset), *share = (S *)(job.shares + offset);
    bool old_value_ties =
        (T) * (const S *)(job.before + offset) == (T) * (const S *)(job.after + offset) || (T)*share == 0;
    *share = (S)((T)*gradient / ((T)*share + old_value_ties));
    *gradient = old_value_ties ? *share : (S)(T)0;
}

WF_ENTRY(weft_share_ties, WF_PARAMETER tie_shares job)
{
    EACH_ITEM (position, job.count * job.width) {
        int64_t element = quotient_of(position, job.width), scalar = position - element * job.width;
        if (job.scalar == WF_SCALAR_F16)
            share_tie<wf_f16, float>(job, element * job.stride + 2 * scalar);
        else if (job.scalar == WF_SCALAR_F32)
            share_tie<float, float>(job, element * job.stride + 4 * scalar);
        else
            share_tie<double, double>(job, element * job.stride + 8 * scalar);
    }
}
