// The contract between the CUDA code that weftc generates and libweft. Programs do not use it directly.
//
// An entry takes a wf_cuda_work, the launch's wf_arguments, and its block of values. Each hardware thread runs the
// kernel's threads in row-major order, a whole grid of blocks apart.
#ifndef WEFT_CUDA_ABI_H
#define WEFT_CUDA_ABI_H

#include <weft/abi.h>

#define WF_CUDA_BLOCK 256 // the most threads in a block, which always has whole warps
#define WF_CUDA_WARP 32
#define WF_CUDA_TEAM 8
#define WF_CUDA_MAX_TOTALS 128
#define WF_CUDA_PRINT_WORDS (1 << 20)
#define WF_CUDA_MOST_FAST_THREADS INT32_MAX

// The failure of the lowest thread of the first launch that had one. Pointers are the host's.
typedef struct wf_cuda_fault {
    const wf_kernel *kernel;
    const wf_site *site; // NULL: it ran out of room
    int64_t thread, grid[WF_MAX_RANK];
    int grid_rank;
    // As in wf_fault. Those of a race are the element, and twice the thread that came first, plus 1 if this one writes.
    // The site's `axis` is then the array, and these are its extents.
    int64_t values[WF_MAX_REPORTED], extent[WF_MAX_RANK];
} wf_cuda_fault;

// What a context's launches share, in device memory. It starts as zeros. WF_CUDA_PRINT_WORDS words of wf_lines follow
// it.
typedef struct wf_cuda_status {
    uint64_t failed; // the stamp of the launch that failed
    uint32_t lock;
    uint64_t lowest; // the complement of its lowest thread that failed
    wf_cuda_fault fault;
    uint64_t printed; // words of lines, those that did not fit among them
    uint64_t lost;    // lines that did not fit

    // Sums into one element, until the last block rounds them. A place is an offset plus 1.
    uint32_t finished_blocks;
    double totals[WF_CUDA_MAX_TOTALS];
    int64_t places[WF_CUDA_MAX_TOTALS];
} wf_cuda_status;

// An old value that a thread took from an integer atomic. Each thread's form a list, which starts at the position after
// its number. Position 0 counts, in `value`, those that come after the first of each.
typedef struct wf_cuda_memory {
    int64_t value, previous, next;
} wf_cuda_memory;

typedef struct wf_cuda_work {
    wf_cuda_status *status;
    volatile uint32_t *alert; // in host memory: set by a thread that fails or prints
    uint64_t stamp;           // not 0
    int grid_rank;
    int64_t threads, grid[WF_MAX_RANK];
    uint32_t reciprocal[WF_MAX_RANK], shift[WF_MAX_RANK]; // n / grid[a] is (high half of n * reciprocal + n) >> shift

    uint64_t gradients;
    uint64_t whole;   // the held arrays in which every element has its thread
    uint64_t widened; // the row sums that go to `result`, which has a double for each float
    uint64_t blank;   // the whole ones that stand for zeros

    // Forward, on the general path. `gradient` of a checked array has a zeroed word for each element. `gradient_sum` of
    // a journaled one has `most_writes` words for each thread, in which it leaves the offsets of what it writes.
    uint64_t checked, journaled;

    uint64_t *depth; // raised by the forward entries to the words of stack that a thread's adjoint may need
    uint32_t *arena; // for the adjoint's stacks and journals
    int64_t arena_words;
    wf_cuda_memory *memory;
    int64_t memory_capacity;

    const wf_kernel *kernel;
    const wf_site *sites;
    uint64_t line_stamp;         // 0: no thread may print
    const wf_printers *printers; // NULL: every thread may print
} wf_cuda_work;

// The fast entries need a grid of the kernel's own rank, of at most WF_CUDA_MOST_FAST_THREADS; each array aligned to
// the largest power of two, up to 16, that divides the size of its elements; and no gradient shared between two arrays.
typedef struct wf_cuda_entry {
    const char *name;  // NULL if there is none
    uint64_t held;     // the sums that each thread keeps in registers for the element at its point
    uint64_t row_sums; // the sums of floats into an element that a row of threads shares
    bool has_totals;   // it sums over each block, so it is best run on few
    bool has_stack;
} wf_cuda_entry;

typedef struct wf_cuda_code {
    const void *image;
    const char *refusal; // why it has no entries, or NULL
    const wf_site *sites;
    // For each thread, or 0 if a loop decides: old values from integer atomics, and writes to any one array.
    int most_remembered, most_writes;
    wf_cuda_entry forward[WF_PATH_COUNT], adjoint[WF_PATH_COUNT], count_ties;
    wf_cuda_entry team_adjoint; // a fast adjoint that shares each thread's loop among WF_CUDA_TEAM lanes
} wf_cuda_code;

#endif
