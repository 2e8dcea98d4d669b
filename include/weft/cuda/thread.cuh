// One thread of a kernel on a GPU: its point, its failure, its stack, and what it prints and remembers. Generated code
// includes this file.
#ifndef WEFT_CUDA_THREAD_CUH
#define WEFT_CUDA_THREAD_CUH

#include <weft/cuda/memory.cuh>

#define WF_NO_ROOM (-1) // in place of a site
#define WF_JOURNAL_WORDS 4

template <int count> struct wf_arguments {
    wf_argument at[count];
};

template <int size> struct alignas(size % 8 ? size & -size : 8) wf_bytes {
    char at[size];
};

// Keeps the failure of the lowest thread. As a call, it would cost every kernel registers.
WF_INLINE void wf_report(const wf_cuda_work *work, const wf_argument *arrays, int site, int array, int64_t thread,
                         int64_t first, int64_t second)
{
    wf_cuda_status *status = work->status;
    wf_u64_atomic rank = ~(wf_u64_atomic)thread;
    if (atomicMax((wf_u64_atomic *)&status->lowest, rank) > rank)
        return;
    for (bool is_done = false; !is_done;) {
        if (atomicCAS(&status->lock, 0U, 1U) != 0)
            continue;
        __threadfence();
        if (*(volatile uint64_t *)&status->lowest == rank) {
            status->fault = {work->kernel,
                             site < 0 ? nullptr : work->sites + site,
                             thread,
                             {},
                             work->grid_rank,
                             {first, second},
                             {}};
            for (int a = 0; a < WF_MAX_RANK; a++) {
                status->fault.grid[a] = work->grid[a];
                status->fault.extent[a] = array < 0 ? 0 : arrays[array].extent[a];
            }
            status->failed = work->stamp;
            *work->alert = 1;
        }
        __threadfence();
        atomicExch(&status->lock, 0U);
        is_done = true;
    }
}

// What is known of an element: the first thread to touch it, above these bits.
enum { WF_TOUCHED = 1, WF_WRITTEN = 2, WF_SHARED = 4, WF_THREAD_SHIFT = 3 };

// Returns the first thread to touch the element if there is a race, else -1.
WF_COLD int64_t wf_find_race(wf_u64_atomic *state, int64_t thread, bool writes)
{
    wf_u64_atomic mine = (wf_u64_atomic)thread << WF_THREAD_SHIFT | WF_TOUCHED, found = atomicCAS(state, 0, mine);
    int64_t first = found ? (int64_t)(found >> WF_THREAD_SHIFT) : thread;
    wf_u64_atomic news = (writes ? WF_WRITTEN : 0) | (first != thread ? WF_SHARED : 0);
    if (news & ~found)
        found = atomicOr(state, news) | news;
    return (found & WF_WRITTEN) && (found & WF_SHARED) ? first : -1;
}

// A value as the 64 bits that the host shows.
template <class T> WF_INLINE int64_t wf_shown(T value)
{
    if constexpr (wf_is_real<T>)
        return wf_bit_cast<int64_t>((double)value);
    else
        return (int64_t)value;
}

// `rank` is the kernel's. `team` neighbouring lanes run each thread.
template <int rank, bool is_general, int team> struct wf_thread {
    const wf_cuda_work &work;
    const wf_argument *arrays;
    int64_t number, lanes;
    wf_i32 point[rank];

    int failed_site = 0, failed_array = -1;
    int64_t shown[WF_MAX_REPORTED] = {};
    bool has_failed = false;

    // A column of the arena. The stack grows from its start, and the journal from its end.
    uint32_t *column = nullptr;
    int64_t stack = 0, journal = 0, room = 0;
    int64_t longest_loop = 0, stores = 0;

    int64_t cursor = 0, recalled = 0; // the position in the memory, and which of the thread's values is there

    // An adjoint checks no index, so it must not run on what any failure left.
    WF_METHOD wf_thread(const wf_cuda_work &work, const wf_argument *arrays, bool is_forward, bool has_stack)
        : work(work), arrays(arrays), number(((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / team),
          lanes((int64_t)gridDim.x * blockDim.x / team)
    {
        if (has_stack)
            take_column();
        uint64_t failed = work.status->failed;
        if (failed && !(is_forward && failed == work.stamp))
            number = work.threads;
    }

    // Only as many threads run at once as the arena has room for.
    WF_METHOD void take_column()
    {
        int64_t fitting = work.arena_words / (int64_t)(*work.depth + 1);
        if (fitting < lanes)
            lanes = fitting >= WF_CUDA_WARP ? fitting / WF_CUDA_WARP * WF_CUDA_WARP : fitting > 0 ? fitting : 1;
        room = work.arena_words / lanes;
        column = work.arena + number;
        number = number < lanes ? number : work.threads;
    }

    WF_METHOD bool begin()
    {
        if (number >= work.threads)
            return false;
        if constexpr (is_general) {
            int64_t rest = number;
            WF_UNROLL
            for (int a = WF_MAX_RANK - 1; a > 0; a--) {
                int64_t quotient = work.grid[a] == 1 ? rest : rest / work.grid[a];
                if (a < rank)
                    point[a] = (wf_i32)(rest - quotient * work.grid[a]);
                rest = quotient;
            }
            point[0] = (wf_i32)rest;
        } else {
            uint32_t rest = (uint32_t)number;
            WF_UNROLL
            for (int a = rank - 1; a > 0; a--) {
                uint32_t quotient = (__umulhi(rest, work.reciprocal[a]) + rest) >> work.shift[a];
                point[a] = (wf_i32)(rest - quotient * (uint32_t)work.grid[a]);
                rest = quotient;
            }
            point[0] = (wf_i32)rest;
        }
        stack = journal = longest_loop = stores = recalled = 0;
        cursor = number + 1;
        return true;
    }

    // ---- The team

    WF_METHOD int member()
    {
        return threadIdx.x % team;
    }

    WF_METHOD unsigned members()
    {
        return ((1U << team) - 1) << (wf_lane() - member());
    }

    WF_METHOD void meet()
    {
        __syncwarp(members());
    }

    template <class T> WF_METHOD T sum_team(T term)
    {
        return wf_sum_lanes(term, team / 2, 1, members());
    }

    // ---- Failing. Each returns true, and the thread must then stop.

    WF_METHOD bool fail(int site, int64_t first = 0, int64_t second = 0)
    {
        failed_site = site;
        shown[0] = first;
        shown[1] = second;
        return has_failed = true;
    }

    WF_METHOD bool races(int site, int array, int64_t element, bool is_write)
    {
        if (!(work.checked >> array & 1U))
            return false;
        int64_t first = wf_find_race((wf_u64_atomic *)arrays[array].gradient + element, number, is_write);
        failed_array = first < 0 ? -1 : array;
        return first >= 0 && fail(site, element, 2 * first + is_write);
    }

    WF_METHOD void end()
    {
        if (has_failed)
            wf_report(&work, arrays, failed_site, failed_array, number, shown[0], shown[1]);
    }

    WF_METHOD void note_write(int array, int position, int most_writes, int64_t offset)
    {
        if (work.journaled >> array & 1U)
            ((int64_t *)arrays[array].gradient_sum)[number * most_writes + position] = offset;
    }

    template <int count> WF_METHOD void print(int site, wf_values<int64_t, count> words, int used)
    {
        if (!work.line_stamp || (work.printers && !wf_may_print(work.printers, work.grid, number)))
            return;
        constexpr int head = sizeof(wf_line) / sizeof(uint64_t);
        wf_cuda_status *status = work.status;
        uint64_t *lines = (uint64_t *)(status + 1), start = atomicAdd((wf_u64_atomic *)&status->printed, head + used);
        if (start == 0)
            *work.alert = 1;
        if (start + head + used > WF_CUDA_PRINT_WORDS) {
            atomicAdd((wf_u64_atomic *)&status->lost, 1);
            if (start < WF_CUDA_PRINT_WORDS)
                lines[start] = 0;
            return;
        }
        *(wf_line *)&lines[start] = {work.sites + site, number, work.line_stamp};
        for (int k = 0; k < used; k++)
            lines[start + head + k] = words.at[k];
    }

    // ---- The stack and the journal

    // Each loop has the frames of at most one of its runs on the stack.
    WF_METHOD void measure(int frame_words, int repeats)
    {
        wf_u64_atomic words = longest_loop * frame_words + stores * repeats * WF_JOURNAL_WORDS;
        if (work.depth && words > *(volatile uint64_t *)work.depth)
            atomicMax((wf_u64_atomic *)work.depth, words);
    }

    WF_METHOD bool lacks(int words)
    {
        return stack + journal + words > room && fail(WF_NO_ROOM);
    }

    template <class T> WF_METHOD void put(int64_t position, T value)
    {
        if constexpr (sizeof(T) == 8) {
            put(position, (uint32_t)wf_bit_cast<uint64_t>(value));
            put(position + 1, (uint32_t)(wf_bit_cast<uint64_t>(value) >> 32));
        } else {
            column[position * lanes] = wf_bit_cast<typename wf_word<sizeof(T)>::type>(value);
        }
    }

    template <class T> WF_METHOD T get(int64_t position)
    {
        if constexpr (sizeof(T) == 8)
            return wf_bit_cast<T>(get<uint32_t>(position) | (uint64_t)get<uint32_t>(position + 1) << 32);
        else
            return wf_bit_cast<T>((typename wf_word<sizeof(T)>::type)column[position * lanes]);
    }

    template <int words> WF_METHOD void pop()
    {
        stack -= words;
        WF_UNROLL
        for (int k = 0; k < words; k++)
            if (stack >= WF_TRIPS_AHEAD * words)
                wf_prefetch(&column[(stack - WF_TRIPS_AHEAD * words + k) * lanes]);
    }

    // The size of a scalar goes in the top byte of its address.
    template <class S> WF_METHOD bool cannot_keep(char *address, int count)
    {
        if (lacks(count * WF_JOURNAL_WORDS))
            return true;
        for (int k = 0; k < count; k++, address += sizeof(S)) {
            journal += WF_JOURNAL_WORDS;
            put(room - journal, (uintptr_t)address | (uint64_t)sizeof(S) << 56);
            put(room - journal + 2, (uint64_t)*(typename wf_word<sizeof(S)>::type *)address);
        }
        return false;
    }

    WF_METHOD void roll_back(int64_t mark)
    {
        for (; journal > mark; journal -= WF_JOURNAL_WORDS) {
            uint64_t place = get<uint64_t>(room - journal), bits = get<uint64_t>(room - journal + 2);
            char *address = (char *)(place << 8 >> 8);
            if (place >> 56 == 8)
                *(uint64_t *)address = bits;
            else if (place >> 56 == 4)
                *(uint32_t *)address = (uint32_t)bits;
            else
                for (unsigned k = 0; k < place >> 56; k++)
                    address[k] = (char)(bits >> 8 * k);
        }
    }

    // ---- Old values from integer atomics

    WF_METHOD bool cannot_remember(int64_t value)
    {
        if (!work.memory)
            return false;
        int64_t previous = cursor;
        if (recalled++ > 0) {
            cursor = work.threads + 1 + atomicAdd((wf_u64_atomic *)&work.memory->value, 1);
            if (cursor >= work.memory_capacity)
                return fail(WF_NO_ROOM);
            work.memory[previous].next = cursor;
        }
        work.memory[cursor] = {value, previous, 0};
        return false;
    }

    WF_METHOD int64_t recall(int64_t k)
    {
        for (; recalled < k; recalled++)
            cursor = work.memory[cursor].next;
        for (; recalled > k; recalled--)
            cursor = work.memory[cursor].previous;
        return work.memory[cursor].value;
    }
};

#endif
