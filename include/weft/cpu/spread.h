// Loops over lists of uneven length. The trips of a vector of threads are laid end to end and dealt out to the lanes,
// in *rounds* of a bounded length.
#ifndef WEFT_CPU_SPREAD_H
#define WEFT_CPU_SPREAD_H

// The most trips that a thread has in a round, and the vectors that hold a term of them all, with room to read past.
#define WF_ROUND_TRIPS (1024 / WF_LANES)
#define WF_ROUND_VECTORS (WF_ROUND_TRIPS + 1)

typedef struct wf_round {
    wf_u32v left;   // the trips of each thread that come after it
    wf_i32v trips;  // and those in it
    wf_i32v ends;   // of each thread's, when they are laid end to end
    wf_i32v shifts; // from a trip's place there to its counter
    wf_u32 total;
} wf_round;

// A loop runs at least once.
WF_INLINE wf_round wf_before_rounds(wf_i32v first, wf_i32v end, wf_boolv mask)
{
    wf_u32v trips = wf_select_u32v(wf_lt_i32v(first, end), (wf_u32v)end - (wf_u32v)first, wf_splat_u32v(1));
    return (wf_round){.left = (wf_u32v)wf_only(mask, (wf_i32v)trips)};
}

// Whether no list is much longer than the next.
WF_INLINE bool wf_are_even(wf_round before)
{
    wf_u32v next = (wf_u32v)wf_reorder((wf_i32v)before.left, (WF_IOTA + 1) % WF_LANES);
    return !wf_any(wf_gt_u32v(before.left, next + next / 2 + 3));
}

// Moves the counter to the end of the next round, if there is one.
WF_INLINE bool wf_next_round(wf_round *round, wf_i32v *counter)
{
    if (!wf_any(wf_ne_u32v(round->left, wf_splat_u32v(0))))
        return false;
    wf_i32v ends = round->trips = (wf_i32v)wf_fmin_u32v(round->left, wf_splat_u32v(WF_ROUND_TRIPS));
    WF_UNROLLED (k, __builtin_ctz(WF_LANES))
        ends += wf_reorder(ends, (WF_IOTA - (1 << k)) & (WF_LANES - 1)) & (WF_IOTA >= 1 << k);
    round->left -= (wf_u32v)round->trips;
    *counter += round->trips;
    round->ends = ends;
    round->shifts = *counter - ends;
    round->total = (wf_u32)ends[WF_LANES - 1];
    return true;
}

// The lane of the thread that has each of the trips from `dealt` on.
WF_INLINE wf_i32v wf_owners(const wf_round *round, wf_u32 dealt)
{
    wf_i32v places = wf_ramp_i32v((wf_i32)dealt, 1), earlier[2] = {{0}};
    WF_UNROLLED (lane, WF_LANES - 1)
        earlier[lane % 2] += places < round->ends[lane];
    return WF_LANES - 1 + earlier[0] + earlier[1];
}

WF_INLINE wf_i32v wf_dealt_counter(const wf_round *round, wf_u32 dealt, wf_i32v owners)
{
    return wf_ramp_i32v((wf_i32)dealt, 1) + wf_reorder(round->shifts, owners);
}

// clang-format off
#define WF_SPREAD32(T) WF_INLINE wf_##T wf_spread_##T(wf_##T a, wf_i32v owners) { return (wf_##T)wf_reorder((wf_i32v)a, owners); }
#define WF_SPREAD64(T)                                                                                      \
    WF_INLINE wf_##T wf_spread_##T(wf_##T a, wf_i32v owners)                                                \
    {                                                                                                       \
        wf_i32v halves[2];                                                                                  \
        WF_UNROLLED (k, 2)                                                                                  \
            halves[k] = wf_permute((wf_i32v)a.low, (wf_i32v)a.high, 2 * wf_reorder(owners, WF_IOTA / 2 + k * WF_HALF) + WF_IOTA % 2); \
        return (wf_##T){(__typeof__(a.low))halves[0], (__typeof__(a.low))halves[1]};                        \
    }
WF_SPREAD32(i32v) WF_SPREAD32(u32v) WF_SPREAD32(f32v) WF_SPREAD64(i64v) WF_SPREAD64(u64v) WF_SPREAD64(f64v)
WF_INLINE wf_boolv wf_spread_boolv(wf_boolv a, wf_i32v owners) { return wf_mask_of_words(wf_reorder(wf_words_of_mask(a), owners)); }
// clang-format on

// The group of the first active lane's trip, as if that lane ran its thread.
WF_INLINE wf_group wf_owning_group(wf_group group, wf_i32v owners)
{
    int lane = __builtin_ctz(group.active);
    group.thread[group.axis] += owners[lane] - lane;
    return group;
}

WF_INLINE wf_boolv wf_has_trip(const wf_round *round, wf_i32 trip)
{
    return wf_gt_i32v(round->trips, wf_splat_i32v(trip));
}

// Gives each thread the terms of four of its trips. Past its last they are of no account.
WF_INLINE void wf_take_terms(void *terms, const void *kept, const wf_round *round, wf_i32 trip, wf_scalar scalar)
{
    wf_i32v places = wf_fmin_i32v(round->ends - round->trips + trip, round->ends);
    wf_gather(terms, kept, (wf_offsets){.lanes = places * wf_words(scalar)}, scalar, 4, true);
}

#endif
