// Loads, stores and updates of consecutive scalars. `S` is the scalar in memory, `T` the type of its values, and
// `alignment` what is known of the address.
#ifndef WEFT_CUDA_MEMORY_CUH
#define WEFT_CUDA_MEMORY_CUH

#include <weft/cuda/arithmetic.cuh>

#define WF_WHOLE_WARP 0xFFFFFFFFU

// Combining lanes costs shuffles, which fewer repeats in a warp do not repay.
#define WF_FEWEST_REPEATS 8

#define WF_TRIPS_AHEAD 4 // how long before their use a loop's data are fetched

template <class T, int count> struct wf_values {
    T at[count];
};

// clang-format off
template <int bytes> struct wf_word;
template <> struct wf_word<1> { typedef unsigned char type; };
template <> struct wf_word<2> { typedef unsigned short type; };
template <> struct wf_word<4> { typedef unsigned type; };
template <> struct wf_word<8> { typedef wf_u64_atomic type; };
template <> struct wf_word<16> { typedef uint4 type; };
// clang-format on

WF_INLINE int wf_lane()
{
    return threadIdx.x % WF_CUDA_WARP;
}

// The bytes that move at once.
static constexpr __device__ int wf_step_of(int alignment, int bytes)
{
    return bytes % alignment ? bytes & -bytes : alignment;
}

// `is_constant` says that nothing writes the memory during the launch.
template <class S, int alignment, bool is_constant, class T, int count>
WF_INLINE void wf_load(const char *address, wf_values<T, count> &values)
{
    typedef typename wf_word<wf_step_of(alignment, count * sizeof(S))>::type word;
    constexpr int words = count * sizeof(S) / sizeof(word);
    wf_values<word, words> loaded;
    WF_UNROLL
    for (int k = 0; k < words; k++)
        loaded.at[k] = is_constant ? __ldg((const word *)address + k) : ((const word *)address)[k];
    wf_values<S, count> scalars = wf_bit_cast<wf_values<S, count>>(loaded);
    WF_UNROLL
    for (int k = 0; k < count; k++)
        values.at[k] = (T)scalars.at[k];
}

template <class S, int alignment, class T, int count> WF_INLINE void wf_store(char *address, wf_values<T, count> values)
{
    typedef typename wf_word<wf_step_of(alignment, count * sizeof(S))>::type word;
    constexpr int words = count * sizeof(S) / sizeof(word);
    wf_values<S, count> scalars;
    WF_UNROLL
    for (int k = 0; k < count; k++)
        scalars.at[k] = (S)values.at[k];
    wf_values<word, words> stored = wf_bit_cast<wf_values<word, words>>(scalars);
    WF_UNROLL
    for (int k = 0; k < words; k++)
        ((word *)address)[k] = stored.at[k];
}

template <class T, class U, int count> WF_INLINE void wf_accumulate(wf_values<T, count> &sum, wf_values<U, count> terms)
{
    WF_UNROLL
    for (int k = 0; k < count; k++)
        sum.at[k] = wf_sum::of(sum.at[k], (T)terms.at[k]);
}

// For an element that no other thread touches.
template <class S, int alignment, class T, int count>
WF_INLINE void wf_add_own(char *target, const char *source, wf_values<T, count> terms)
{
    wf_values<T, count> sum;
    wf_load<S, alignment, false>(source, sum);
    wf_accumulate(sum, terms);
    wf_store<S, alignment>(target, sum);
}

// Any update of any scalar, by swapping the word that holds it. Returns the old value.
template <class S, class combiner, class T> WF_INLINE T wf_update_by_swap(char *address, T value)
{
    typedef typename wf_word<sizeof(S)>::type bits;
    typedef typename wf_word<sizeof(S) < 4 ? 4 : sizeof(S)>::type word;
    int skipped = (uintptr_t)address % sizeof(word);
    word *holder = (word *)(address - skipped), mask = (word)(bits)-1 << 8 * skipped;
    for (word seen = *(volatile word *)holder;;) {
        T old = (T)wf_bit_cast<S>((bits)(seen >> 8 * skipped));
        word next = (seen & ~mask) | (word)wf_bit_cast<bits>((S)combiner::of(old, value)) << 8 * skipped;
        word found = next == seen ? seen : atomicCAS(holder, seen, next);
        if (found == seen)
            return old;
        seen = found;
    }
}

template <class combiner> inline constexpr bool wf_is_sum = false;
template <> inline constexpr bool wf_is_sum<wf_sum> = true;

template <class S, class combiner, class T> WF_INLINE T wf_update_one(char *address, T value)
{
    typedef typename wf_word<sizeof(S)>::type bits;
    if constexpr (sizeof(S) < 4 || !wf_is_sum<combiner>)
        return wf_update_by_swap<S, combiner>(address, value);
    else if constexpr (wf_is_real<S>)
        return atomicAdd((S *)address, value);
    else
        return (T)atomicAdd((bits *)address, (bits)value);
}

// Returns the old values.
template <class S, class combiner, class T, int count>
WF_INLINE wf_values<T, count> wf_update(char *address, wf_values<T, count> values)
{
    WF_UNROLL
    for (int k = 0; k < count; k++)
        values.at[k] = wf_update_one<S, combiner>(address + k * sizeof(S), values.at[k]);
    return values;
}

// In as few atomics as fit an address that is `phase` floats past a multiple of `period`.
template <int period, int phase, int count> WF_INLINE void wf_add_in_phase(float *target, const float *terms)
{
    constexpr int step = period == 4 && phase % 4 == 0 && count >= 4 ? 4 : phase % 2 == 0 && count >= 2 ? 2 : 1;
    wf_add_floats<step>(target, terms);
    if constexpr (count > step)
        wf_add_in_phase<period, phase + step, count - step>(target + step, terms + step);
}

// An atomic takes as long for four floats as for one, so a branch on the address's alignment is worth its cost.
template <class S, int alignment, class T, int count>
WF_INLINE void wf_add_atomic(char *address, wf_values<T, count> terms)
{
    if constexpr (wf_is_real<S> && sizeof(S) == 4 && count > 1) {
        constexpr int period = count < 4 ? 2 : 4;
        int phase = alignment >= 4 * period ? 0 : (uintptr_t)address / 4 % period;
        if (phase == 0)
            wf_add_in_phase<period, 0, count>((float *)address, terms.at);
        else if (alignment < 8 && (period == 2 || phase == 1))
            wf_add_in_phase<period, 1, count>((float *)address, terms.at);
        else if (alignment >= 8 || phase == 2)
            wf_add_in_phase<period, 2, count>((float *)address, terms.at);
        else
            wf_add_in_phase<period, 3, count>((float *)address, terms.at);
    } else {
        wf_update<S, wf_sum>(address, terms);
    }
}

// For addresses that come from data. Neighbouring lanes that have the same one add up their terms first.
template <class S, int alignment, class T, int count>
WF_INLINE void wf_add_scattered(char *address, wf_values<T, count> terms)
{
    bool is_first = true;
    if (__activemask() == WF_WHOLE_WARP) {
        wf_u64_atomic mine = (uintptr_t)address;
        unsigned repeats = __ballot_sync(WF_WHOLE_WARP, __shfl_up_sync(WF_WHOLE_WARP, mine, 1) == mine) & ~1U;
        if (__popc(repeats) >= WF_FEWEST_REPEATS) {
            is_first = !(repeats >> wf_lane() & 1U);
            int followers = __ffs(~(repeats >> wf_lane() >> 1)) - 1;
            for (int distance = 1; repeats; repeats &= repeats >> distance, distance *= 2) {
                WF_UNROLL
                for (int k = 0; k < count; k++) {
                    T theirs = __shfl_down_sync(WF_WHOLE_WARP, terms.at[k], distance);
                    terms.at[k] = distance <= followers ? wf_sum::of(terms.at[k], theirs) : terms.at[k];
                }
            }
        }
    }
    if (is_first)
        wf_add_atomic<S, alignment>(address, terms);
}

// The sum over lanes that differ only in the bits from `highest` down to `lowest`.
template <class T>
WF_INLINE T wf_sum_lanes(T term, int highest = WF_CUDA_WARP / 2, int lowest = 1, unsigned lanes = WF_WHOLE_WARP)
{
    WF_UNROLL
    for (int distance = highest; distance >= lowest; distance /= 2)
        term = wf_sum::of(term, __shfl_xor_sync(lanes, term, distance));
    return term;
}

// The lanes without the bit `distance` go on with the sum of `low`, and the others with that of `high`.
template <class T> WF_INLINE T wf_sum_halves(T low, T high, int distance)
{
    bool is_high = wf_lane() & distance;
    return wf_sum::of(is_high ? high : low, __shfl_xor_sync(WF_WHOLE_WARP, is_high ? low : high, distance));
}

// For addresses that lanes a multiple of `team` apart are likely to share. Up to four scalars are summed in one go,
// each by a quarter of the warp.
template <class S, int alignment, int team, class T, int count>
WF_INLINE void wf_add_uniform(char *address, wf_values<T, count> terms)
{
    wf_u64_atomic mine = (uintptr_t)address;
    if (__activemask() != WF_WHOLE_WARP ||
        __ballot_sync(WF_WHOLE_WARP, __shfl_sync(WF_WHOLE_WARP, mine, wf_lane() % team) != mine)) {
        wf_update<S, wf_sum>(address, terms);
        return;
    }
    WF_UNROLL
    for (int first = 0; first < count; first += 4) {
        auto term = [&](int k) { return terms.at[first + k < count ? first + k : first]; };
        T sum = first + 1 == count
                    ? wf_sum_lanes(term(0), 16, 8)
                    : wf_sum_halves(wf_sum_halves(term(0), term(2), 16), wf_sum_halves(term(1), term(3), 16), 8);
        sum = wf_sum_lanes(sum, 4, team);
        int k = first + wf_lane() / 8;
        if (wf_lane() % 8 < team && k < count)
            wf_update_one<S, wf_sum>(address + k * sizeof(S), sum);
    }
}

template <int count> WF_INLINE void wf_add_widened(char *address, wf_values<float, count> terms)
{
    wf_values<double, count> wide = {};
    wf_accumulate(wide, terms);
    wf_add_uniform<double, sizeof(double), 1>(address, wide);
}

// Fetches ahead of an access in a loop, by the distance that it has just moved.
struct wf_stream {
    const char *last = nullptr;

    WF_METHOD void advance(const char *address)
    {
        if (last)
            wf_prefetch(address + WF_TRIPS_AHEAD * (address - last));
        last = address;
    }
};

// The sum into the element at the thread's own point. Its load comes first, with the thread's other loads.
template <class S, int alignment, class T, int count> struct wf_held {
    wf_values<T, count> sum = {};
    bool is_touched = false;

    WF_METHOD void begin(const wf_cuda_work &work, uint64_t array, const char *source)
    {
        if (work.whole & ~work.blank & array)
            wf_load<S, alignment, false>(source, sum);
    }

    WF_METHOD void add(wf_values<T, count> terms)
    {
        wf_accumulate(sum, terms);
        is_touched = true;
    }

    WF_METHOD void end(const wf_cuda_work &work, uint64_t array, char *target, const char *source)
    {
        if (work.whole & array)
            wf_store<S, alignment>(target, sum);
        else if (is_touched)
            wf_add_own<S, alignment>(target, source, sum);
    }
};

// A sum into one element from all threads. It is kept in double: by the thread, then the block, then the launch.
template <class S, int first, int count> struct wf_total {
    wf_values<double, count> sum = {};
    int64_t place = 0;

    template <class T> WF_METHOD void add(int64_t offset, wf_values<T, count> terms)
    {
        wf_accumulate(sum, terms);
        place = offset + 1;
    }

    WF_METHOD void gather(wf_cuda_status *status)
    {
        __shared__ double warps[WF_CUDA_BLOCK / WF_CUDA_WARP];
        __shared__ int64_t shared_place;
        if (!__syncthreads_or(place != 0))
            return;
        if (place)
            atomicExch((wf_u64_atomic *)&shared_place, (wf_u64_atomic)place);
        WF_UNROLL
        for (int k = 0; k < count; k++) {
            double total = wf_sum_lanes(sum.at[k]);
            if (wf_lane() == 0)
                warps[threadIdx.x / WF_CUDA_WARP] = total;
            __syncthreads();
            if (threadIdx.x == 0) {
                for (unsigned warp = 1; warp < blockDim.x / WF_CUDA_WARP; warp++)
                    total += warps[warp];
                atomicAdd(&status->totals[first + k], total);
                *(volatile int64_t *)&status->places[first] = shared_place;
            }
            __syncthreads();
        }
    }

    WF_METHOD void settle(volatile wf_cuda_status *status, char *array)
    {
        int64_t found = status->places[first];
        status->places[first] = 0;
        for (int k = 0; found && k < count; k++) {
            S *target = (S *)(array + found - 1) + k;
            *target = (S)((double)*target + status->totals[first + k]);
            status->totals[first + k] = 0;
        }
    }
};

// True in one thread, once every block has gathered its totals.
WF_INLINE bool wf_is_last(wf_cuda_status *status)
{
    __threadfence();
    __syncthreads();
    if (threadIdx.x != 0 || atomicInc(&status->finished_blocks, gridDim.x - 1) != gridDim.x - 1)
        return false;
    __threadfence();
    return true;
}

#endif
