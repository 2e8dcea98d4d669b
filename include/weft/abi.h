// The contract between the code that weftc generates and libweft. Programs do not use it directly.
//
// A kernel sees only dense row-major arrays, and no array that it writes overlaps another of its arrays. The runtime
// brings every other view into that form. Bit k of an array mask stands for the kernel's k-th array.
#ifndef WEFT_ABI_H
#define WEFT_ABI_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/dtype.h>
#include <weft/printing.h>

#define WF_MAX_ARRAYS 64
#define WF_MAX_LANES 16
#define WF_MAX_REPORTED 2

typedef enum wf_usage { WF_USE_READ, WF_USE_WRITE, WF_USE_ADD, WF_USE_MIN, WF_USE_MAX } wf_usage;

enum wf_array_trait {
    // The kernel reads the array. For WF_USE_ADD, MIN and MAX this is always set.
    WF_ARRAY_READS = 1,
    // Every thread writes all of the one element that `write` describes.
    WF_ARRAY_ALWAYS_WRITES = 2,
    // As above, and each thread reads only that element, before writing it. So `source` may differ from `data`.
    WF_ARRAY_STREAMS = 4,
    // A thread may read its own writes. The adjoint then repeats the writes in `data` and undoes them, so `data` must
    // be writable, and hold the old contents over both the read and the write range.
    WF_ARRAY_REWRITES = 8,
    // The updates are hardware atomics, so all workers must share one `data`.
    WF_ARRAY_SHARED = 16,
};

typedef struct wf_array_parameter {
    const char *name;
    wf_dtype dtype;
    int rank;
    wf_usage usage;
    unsigned traits;
    uint64_t depends_on; // the arrays from which a gradient can flow into what is written here
    uint64_t needed_for; // the adjoint reads the old contents if one of these arrays is in `wf_work.gradients`
} wf_array_parameter;

// The indices that a thread may use on one axis: the sum of step[a] * wf_tid(a), plus something from low to high.
// Over the grid this cannot overflow, but it may leave the array's bounds. Nothing known gives steps of 0 and the
// range 0 to WF_ANY_INDEX.
typedef struct wf_index_range {
    int64_t step[WF_MAX_RANK];
    int64_t low, high;
} wf_index_range;

#define WF_ANY_INDEX (INT64_MAX / 4)

// What one launch does to one array. Only the axes below its rank are set.
typedef struct wf_reach {
    int64_t declared[WF_MAX_RANK];     // the declared extents; WF_ANY_EXTENT where there is none
    wf_index_range read[WF_MAX_RANK];  // set if it has WF_ARRAY_READS
    wf_index_range write[WF_MAX_RANK]; // set unless it is WF_USE_READ
} wf_reach;

#define WF_ANY_EXTENT INT64_MIN

typedef enum wf_site_kind {
    WF_SITE_INDEX,   // `text` names the array; the fault's values are the index and the extent
    WF_SITE_REQUIRE, // `text` says what went wrong; the fault's values, if any, belong in the message
    WF_SITE_ACCESS,  // a load, store or update, for `wf_work.touch`
    WF_SITE_PRINT,   // `text` is the format of a wf_line
} wf_site_kind;

// A place in a kernel's source that an error may name.
typedef struct wf_site {
    wf_site_kind kind;
    const char *file;
    int line;
    const char *text;
    int axis;
    int value_count;
    wf_scalar value_type; // I64, U64, F32 or F64: how to show the fault's values
} wf_site;

typedef struct wf_fault {
    const wf_site *site; // NULL: `wf_work.grow` failed
    int64_t thread[WF_MAX_RANK];
    union {
        int64_t integer;
        double real;
    } values[WF_MAX_REPORTED];
} wf_fault;

// One array as one worker sees it. A gradient has the layout of its array.
//
// Updates of `data` (unless WF_ARRAY_SHARED) and of `gradient_sum` are not atomic: the runtime gives workers ranges
// that do not meet, or private copies. Only addresses in the reach or the territory of a worker are touched.
typedef struct wf_argument {
    char *data;         // forward: the contents. Adjoint: the contents before the launch, if needed
    const char *source; // where old contents are read; equal to `data` unless WF_ARRAY_STREAMS
    char *gradient;     // adjoint: read for what the kernel wrote, and set for what it overwrote
    char *gradient_sum; // adjoint: added to for what the kernel read. The same memory as `gradient`, or a private
                        // copy if no thread writes an element that any thread reads
    const char *result; // WF_USE_MIN and MAX, for `count_ties` and the adjoint: the contents after the launch
    int64_t extent[WF_MAX_RANK];
} wf_argument;

// Bytes that no other worker writes meanwhile, and that may all be stored to with what they hold.
typedef struct wf_territory {
    uintptr_t begin;
    int64_t size;
} wf_territory;

// Memory that a worker keeps from launch to launch, aligned to 64 bytes.
typedef struct wf_scratch {
    char *bytes;
    size_t capacity;
} wf_scratch;

// The share of a launch that one worker runs: the threads from `begin` up to `end` on each axis.
typedef struct wf_work wf_work;
struct wf_work {
    int64_t grid[WF_MAX_RANK], begin[WF_MAX_RANK], end[WF_MAX_RANK]; // axes past the grid's rank have extent 1
    const void *values;
    const wf_argument *arrays;
    const wf_territory *territories; // by array: in `data`, or for an adjoint in `gradient_sum`
    uint64_t gradients; // adjoint: the arrays whose `gradient` and `gradient_sum` are set; the others count as zero
    uint64_t filled;    // those of `wf_cpu_code.fills` whose gradient is to be stored, since it is not yet zeros

    wf_scratch locals, stack, journal;
    // Makes `scratch` hold at least `bytes`, keeping its contents.
    bool (*grow)(wf_work *work, wf_scratch *scratch, size_t bytes);

    // The general forward entry calls this before each access to a watched array. `thread` is the row-major position in
    // the grid, and `element` in the array. Returning false stops the worker, with `fault` left unset.
    uint64_t watched;
    bool (*touch)(wf_work *work, const wf_site *site, int array, int64_t thread, int64_t element, bool writes);

    // WF_KERNEL_REMEMBERS. If not NULL, the forward entries call this with each old value that a thread takes from an
    // integer atomic; false stops the worker likewise. The adjoint finds a thread's k-th at
    // remembered[remembered_start[thread] + k].
    bool (*remember)(wf_work *work, int64_t thread, int64_t value);
    const int64_t *remembered, *remembered_start;

    // Takes a line with the site's values, which lie `stride` words apart. False stops the worker likewise.
    bool (*print)(wf_work *work, const wf_site *site, int64_t thread, const int64_t *values, int stride);

    wf_fault fault;
};

// Returns false if it stopped early.
typedef bool (*wf_entry)(wf_work *work);

typedef enum wf_path {
    WF_PATH_FAST,
    // Slower, with no special case for any class of access. Its adjoint also takes zero times infinity or NaN as zero
    // in every product, where the fast one may give NaN. So a backward pass that ends in NaN is run again on this path.
    WF_PATH_GENERAL,
    WF_PATH_COUNT
} wf_path;

typedef struct wf_cpu_code {
    int width; // threads that run together; ranges on the lane axis are best cut at multiples of it
    wf_entry forward[WF_PATH_COUNT];
    wf_entry adjoint[WF_PATH_COUNT]; // NULL if the kernel writes no floating-point array, or is WF_KERNEL_ORDERED
    // Set if a floating-point array is WF_USE_MIN or MAX. Called like the adjoint, but it only adds 1 to `gradient_sum`
    // of each such array in `gradients`, for each contribution equal to `result`. The adjoint then wants each tied
    // contributor's share in `gradient`, and leaves it unchanged.
    wf_entry count_ties;
    // The arrays to whose gradient the fast adjoint does nothing but add, in every thread, one whole element at its
    // point.
    uint64_t fills;
} wf_cpu_code;

typedef enum wf_isa { WF_ISA_BASELINE, WF_ISA_AVX2, WF_ISA_AVX512, WF_ISA_COUNT } wf_isa;

enum wf_kernel_trait {
    WF_KERNEL_REMEMBERS = 1, // uses the old value of an integer atomic
    WF_KERNEL_ORDERED = 2,   // uses the old value of a floating-point atomic: one worker, and no adjoint
    WF_KERNEL_OBSERVES = 4,  // prints, or has a custom adjoint: a backward pass with it takes the general path, once
    WF_KERNEL_PRINTS = 8,
    WF_KERNEL_DUAL = 16, // finds tangents, which on the fast path may be NaN as adjoints may
};

// Where a derivative is missing: it must not be taken by any of these arrays.
typedef struct wf_gap {
    uint64_t arrays;
    const char *file;
    int line;
    const char *reason;
} wf_gap;

typedef struct wf_kernel {
    const char *name, *file;
    int line;
    int rank; // 1 + the highest axis that it gives to wf_tid, at least 1. Vector lanes run along that axis.
    unsigned traits;
    int array_count;
    const wf_array_parameter *arrays;
    size_t values_size;
    // NULL, or a kernel that does the same with the same values, but prints nothing and also finds tangents. It takes:
    // - these arrays;
    // - for each that has a floating-point part, its tangent. If it is WF_USE_MIN or MAX, then also its contents after
    //   the launch, and a count. Each contribution equal to those adds to the tangent, and adds 1 to the count;
    // - with WF_KERNEL_REMEMBERS, `remembered_start` in the shape of the grid, a `remembered` that is not empty, and
    //   one integer. That stays zero only if the threads could have taken the remembered values this time too.
    const struct wf_kernel *dual;
    wf_gap adjoint_gap, dual_gap;
    // Fills in one reach for each array. Returns a rough cost of one thread, in arithmetic operations.
    double (*describe)(const void *values, const int64_t grid[WF_MAX_RANK], wf_reach *reach);
    const wf_cpu_code *cpu[WF_ISA_COUNT]; // NULL where not built. An adjoint runs on the set that its launch ran on.
    const struct wf_cuda_code *cuda;      // likewise
    const char *source;                   // its unoptimised IR, for the reference device
    const char *forward, *adjoint; // the IR of its code, in which WF_CHECK_FINITE traces a NaN; the second may be NULL
} wf_kernel;

#endif
