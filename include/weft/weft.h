// Weft on the host: contexts, arrays, views, files, and the tape that differentiates what is done to them.
//
// A call that fails returns a status other than WF_OK, or NULL, and leaves a message on its context. The first error
// sticks until wf_clear_error: later calls fail at once, and accept the NULLs that it caused.
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/dtype.h>
#include <weft/types.h>
#include <weft/view.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_context wf_context;
typedef struct wf_array wf_array;
typedef struct wf_tape wf_tape;
struct wf_kernel;

typedef enum wf_status {
    WF_OK,
    WF_ERROR_ARGUMENT, // a NULL, or a wrong dtype, rank, shape, size or index
    WF_ERROR_MEMORY,   // an allocation failed
    WF_ERROR_DEVICE,   // the device or the instruction set is unknown or unavailable
    WF_ERROR_KERNEL,   // a thread failed, or the array holds what a failed launch left
    WF_ERROR_RACE,     // two threads, or two outputs, write one element
    WF_ERROR_TAPE,     // the gradient or the replay would be wrong
    WF_ERROR_FILE,     // a file cannot be read or written, or holds something else
    WF_ERROR_CHECK,    // wf_gradcheck could not confirm a gradient
    WF_ERROR_SOLVE,    // a solve did not converge
    WF_ERROR_RANK,     // another rank of <weft/mpi.h> failed, or is out of step
} wf_status;

// ---- Shapes and dtypes

// The extents of an array or of a grid.
typedef struct wf_shape {
    int rank;
    int64_t extent[WF_MAX_RANK];
} wf_shape;

// The shape with the given one to four extents.
#define WF_SHAPE(...) WF_SHAPE_PADDED(WF_SHAPE_RANK(__VA_ARGS__, 5, 5, 5, 5, 4, 3, 2, 1, 0), __VA_ARGS__, 1, 1, 1, 1)
#define WF_SHAPE_RANK(a, b, c, d, e, f, g, h, rank, ...) rank
#define WF_SHAPE_PADDED(rank, a, b, c, d, ...) wf_make_shape(rank, a, b, c, d)

// The shape with the first `rank` of these extents.
static inline wf_shape wf_make_shape(int rank, int64_t first, int64_t second, int64_t third, int64_t fourth)
{
    wf_shape shape = {rank, {first, second, third, fourth}};
    return shape;
}

extern const wf_type wf_dtype_of_bool, wf_dtype_of_int8_t, wf_dtype_of_uint8_t, wf_dtype_of_int16_t,
    wf_dtype_of_uint16_t, wf_dtype_of_int32_t, wf_dtype_of_uint32_t, wf_dtype_of_int64_t, wf_dtype_of_uint64_t,
    wf_dtype_of_wf_half, wf_dtype_of_float, wf_dtype_of_double, wf_dtype_of_wf_vec2, wf_dtype_of_wf_vec3,
    wf_dtype_of_wf_vec4, wf_dtype_of_wf_vec2d, wf_dtype_of_wf_vec3d, wf_dtype_of_wf_vec4d, wf_dtype_of_wf_vec2i,
    wf_dtype_of_wf_vec3i, wf_dtype_of_wf_vec4i, wf_dtype_of_wf_mat22, wf_dtype_of_wf_mat33, wf_dtype_of_wf_mat44,
    wf_dtype_of_wf_mat22d, wf_dtype_of_wf_mat33d, wf_dtype_of_wf_mat44d, wf_dtype_of_wf_quat, wf_dtype_of_wf_quatd,
    wf_dtype_of_wf_transform, wf_dtype_of_wf_transformd;

// Other spellings that WF_DTYPE accepts. `bool` becomes `_Bool` on its way through another macro.
#define wf_dtype_of__Bool wf_dtype_of_bool
#define wf_dtype_of_int wf_dtype_of_int32_t
#define wf_dtype_of_unsigned wf_dtype_of_uint32_t

#define WF_BOOL WF_DTYPE(bool)
#define WF_I8 WF_DTYPE(int8_t)
#define WF_U8 WF_DTYPE(uint8_t)
#define WF_I16 WF_DTYPE(int16_t)
#define WF_U16 WF_DTYPE(uint16_t)
#define WF_I32 WF_DTYPE(int32_t)
#define WF_U32 WF_DTYPE(uint32_t)
#define WF_I64 WF_DTYPE(int64_t)
#define WF_U64 WF_DTYPE(uint64_t)
#define WF_F16 WF_DTYPE(wf_half)
#define WF_F32 WF_DTYPE(float)
#define WF_F64 WF_DTYPE(double)
#define WF_VEC2 WF_DTYPE(wf_vec2)
#define WF_VEC3 WF_DTYPE(wf_vec3)
#define WF_VEC4 WF_DTYPE(wf_vec4)
#define WF_VEC2D WF_DTYPE(wf_vec2d)
#define WF_VEC3D WF_DTYPE(wf_vec3d)
#define WF_VEC4D WF_DTYPE(wf_vec4d)
#define WF_VEC2I WF_DTYPE(wf_vec2i)
#define WF_VEC3I WF_DTYPE(wf_vec3i)
#define WF_VEC4I WF_DTYPE(wf_vec4i)
#define WF_MAT22 WF_DTYPE(wf_mat22)
#define WF_MAT33 WF_DTYPE(wf_mat33)
#define WF_MAT44 WF_DTYPE(wf_mat44)
#define WF_MAT22D WF_DTYPE(wf_mat22d)
#define WF_MAT33D WF_DTYPE(wf_mat33d)
#define WF_MAT44D WF_DTYPE(wf_mat44d)
#define WF_QUAT WF_DTYPE(wf_quat)
#define WF_QUATD WF_DTYPE(wf_quatd)
#define WF_TRANSFORM WF_DTYPE(wf_transform)
#define WF_TRANSFORMD WF_DTYPE(wf_transformd)

// ---- Contexts

// Opens a device: "cpu", "cuda", "cuda:1", or NULL for $WEFT_DEVICE, else "cpu". If the device cannot be opened, the
// context holds an error that cannot be cleared. The result is NULL only if there is no memory for a context.
wf_context *wf_context_create(const char *device);

// Frees the context, and every array and tape that it still holds.
void wf_context_destroy(wf_context *context);

// Moves the context, with all its arrays and tapes, to another device. A tape must then be replayed before its backward
// pass. If the device cannot be opened nothing changes, and if the arrays do not fit there they are left on the CPU.
wf_status wf_context_move(wf_context *context, const char *device);

// Waits for all work to finish, and returns the context's first error, if any.
wf_status wf_sync(wf_context *context);

// The message of the context's first error, or "" if there is none.
const char *wf_error(const wf_context *context);

// Forgets the error, so that calls work again.
void wf_clear_error(wf_context *context);

typedef void (*wf_error_handler)(wf_status status, const char *message, void *user);

// Has `handler` called with each error that sticks, in place of printing it to stderr. NULL reports nothing.
void wf_set_error_handler(wf_context *context, wf_error_handler handler, void *user);

// Sets the most CPU threads that a launch uses, up to WF_MAX_THREADS. The default, and 0, is OpenMP's number.
wf_status wf_set_threads(wf_context *context, int threads);

#define WF_MAX_THREADS 1024

// The most CPU threads that a launch uses.
int wf_threads(const wf_context *context);

// The best instruction set that kernels may use: "baseline", "avx2" or "avx512". $WEFT_ISA overrides the CPU's best.
const char *wf_instruction_set(const wf_context *context);

enum wf_check {
    WF_CHECK_FINITE = 1, // fail where a NaN or an infinity arises, forwards or backwards, and say how it did
    WF_CHECK_RACES = 2,  // look for races in launches that no tape records too
};

// Sets the checks that are on: 0, or wf_checks joined by |. A context starts with those that $WEFT_CHECK lists.
wf_status wf_set_checks(wf_context *context, unsigned checks);

// Chooses the threads in which wf_print and printf print: "all" or NULL, "none", or a list such as "0, 8:12, (2, :4)".
// Ranges leave out their ends, and axes that are not named are free. A context starts with $WEFT_PRINT.
wf_status wf_set_print_threads(wf_context *context, const char *threads);

typedef struct wf_memory_stats {
    size_t used_bytes; // in arrays, tapes and their bookkeeping
    size_t peak_bytes; // the most that `used_bytes` has been
    size_t idle_bytes; // kept for reuse
} wf_memory_stats;

// How much memory the context holds.
wf_memory_stats wf_context_memory(const wf_context *context);

// Gives the memory that is kept for reuse back to the system.
void wf_context_trim(wf_context *context);

// ---- Arrays
// `bytes` is always the size of the whole array, packed in row-major order.

// A new array of zeros.
wf_array *wf_zeros(wf_context *context, wf_dtype dtype, wf_shape shape);

// A new array that holds a copy of `elements`.
wf_array *wf_from_host(wf_context *context, wf_dtype dtype, wf_shape shape, const void *elements);

// Gives up an array or a view. Its memory lasts as long as another view or a tape needs it. NULL is ignored.
void wf_release(wf_array *array);

// The type of the array's elements, or NULL for NULL.
wf_dtype wf_array_dtype(const wf_array *array);

// The array's extents. NULL has rank 0.
wf_shape wf_array_shape(const wf_array *array);

// The number of elements in the array, or 0 for NULL.
int64_t wf_array_count(const wf_array *array);

// Sets every element to zero.
wf_status wf_zero(wf_array *array);

// Sets every element to `*element`.
wf_status wf_fill(wf_array *array, const void *element);

// Copies between arrays of one dtype and shape. If they overlap, it acts as memmove does. They may belong to two
// contexts: a gradient then goes back over the copy if tapes record in both, and neither tape can be replayed.
wf_status wf_copy(wf_array *target, wf_array *source);

// Sets the array's contents from the host.
wf_status wf_write(wf_array *array, const void *elements, size_t bytes);

// Copies the array's contents to the host. On failure, floating-point results are NaN. It is an error to read an array
// that carries a gradient while a tape records.
wf_status wf_read(wf_array *array, void *elements, size_t bytes);

// Like wf_read, but allowed while a tape records: no gradient flows through what the host does with the values.
wf_status wf_peek(wf_array *array, void *elements, size_t bytes);

// Prints the dtype, the shape and the elements, of which a large array shows those near the ends of each axis. To see a
// gradient, pass wf_grad(array). While a tape records, it counts as wf_peek.
wf_status wf_print_array(wf_array *array);

// Writes what wf_print_array would print, as snprintf does, and returns its whole length, or 0 on failure.
size_t wf_format_array(wf_array *array, char *text, size_t size);

// ---- Arithmetic
// Each works on every scalar of an element apart. The first array is written, and may overlap the others.

// Sets every scalar of every element to `value`, converted as wf_cast does.
wf_status wf_fill_scalar(wf_array *array, double value);

// Converts between arrays of one shape whose elements have equally many scalars. Floating-point results round to
// nearest even. Integers made from them truncate and saturate, with NaN as 0; those made from integers wrap.
wf_status wf_cast(wf_array *target, wf_array *source);

// Adds factor * x to y, an array of the same dtype and shape. Arrays of integers need a whole factor, and the integer
// members of a struct that has a floating-point part are left alone.
wf_status wf_axpy(wf_array *y, double factor, wf_array *x);

// The same with the factor in an array of one number, which gets a gradient.
wf_status wf_axpy_array(wf_array *y, wf_array *factor, wf_array *x);

// As an axis: all the elements, in row-major order.
#define WF_ALL_AXES INT32_MAX

// The next four set a result that has the array's shape without the axis, or shape (1) if no axis is left. The results
// of sums and scans may have another scalar type than the array: they are found in double, or in 64-bit integers.

// The sum along an axis.
wf_status wf_sum(wf_array *result, wf_array *array, int axis);

// The sum of products along an axis and over the scalars of an element. The result's elements are scalars.
wf_status wf_inner(wf_array *result, wf_array *first, wf_array *second, int axis);

// The least value along an axis. A NaN loses, and tied values share the gradient equally.
wf_status wf_minimum(wf_array *result, wf_array *array, int axis);

// The greatest value, likewise.
wf_status wf_maximum(wf_array *result, wf_array *array, int axis);

// Sets each element of a result of the array's shape to the sum of those up to it along an axis, itself included.
wf_status wf_inclusive_scan(wf_array *result, wf_array *array, int axis);

// The same without the element itself, so the first is zero.
wf_status wf_exclusive_scan(wf_array *result, wf_array *array, int axis);

// ---- Views
// A view shares its array's memory and gradient, can go wherever an array can, and is released like one.

// The indices start, start + step, ... short of `stop` on one axis. A negative step may stop at -1.
wf_array *wf_slice(wf_array *array, int axis, int64_t start, int64_t stop, int64_t step);

// The elements at one index of an axis, without that axis: row t of u is wf_select(u, 0, t). The rank stays at least 1.
wf_array *wf_select(wf_array *array, int axis, int64_t index);

// The same elements, in row-major order, in another shape. It is an error if no strides can express that.
wf_array *wf_reshape(wf_array *array, wf_shape shape);

// The array with two axes exchanged.
wf_array *wf_transposed(wf_array *array, int first_axis, int second_axis);

// The array repeated along new leading axes and along axes of extent 1. It cannot be written.
wf_array *wf_broadcast(wf_array *array, wf_shape shape);

// The positions on one axis that a 1-D integer array names now; later changes to `indices` do not move the view.
wf_array *wf_indexed(wf_array *array, int axis, wf_array *indices);

// One member of each struct, or the component "x", "y", "z" or "w" of each vector. An array member adds a last axis.
wf_array *wf_field(wf_array *array, const char *name);

// ---- The program's own memory

typedef struct wf_wrap_options {
    int64_t strides[WF_MAX_RANK]; // in bytes; all zero means packed in row-major order
    void *gradient;               // memory of the same layout for wf_grad to use; it implies wf_require_grad
    bool writes_only_when_mapped; // a promise that spares a tape from copying and comparing the memory
} wf_wrap_options;

// An array over memory that the caller owns, whose first element is at `elements`. `options` may be NULL. Once the
// array and its views are released, Weft never touches that memory.
wf_array *wf_wrap(wf_context *context, wf_dtype dtype, wf_shape shape, void *elements, const wf_wrap_options *options);

// One 1-D array over separate chunks of the caller's memory, laid end to end, under the rules of wf_wrap. Either every
// bucket with elements has gradient memory, which implies wf_require_grad, or none has.
wf_array *wf_bucketed(wf_context *context, wf_dtype dtype, const wf_bucket *buckets, int64_t bucket_count);

// The address of the array's first element, for the host to read and write until wf_unmap. The array must be packed,
// or a strided view of wrapped memory. Meanwhile no other call may use it or another view of its memory.
void *wf_map(wf_array *array);

// Ends wf_map on the same array. A tape records the contents as if wf_write had set them.
wf_status wf_unmap(wf_array *array);

// ---- Files

// Reads a NumPy file. The last axes of the file make up a vector or matrix dtype; NULL takes the file's scalar type.
// A file of one element and no axes gives shape (1).
wf_array *wf_load_npy(wf_context *context, wf_dtype dtype, const char *path);

// Writes a NumPy file. A failure leaves the old file whole. While a tape records, it counts as wf_peek.
wf_status wf_save_npy(wf_array *array, const char *path);

// ---- Kernels

// Runs a kernel at each point of `grid`. Programs call the launchers that weftc generates, which call this.
wf_status wf_launch(wf_context *context, const struct wf_kernel *kernel, wf_shape grid, wf_array *const *arrays,
                    const void *values);

// Runs a hand-written step over `grid`, and records it as a launch is recorded. `values` is copied.
wf_status wf_run_step(wf_context *context, const wf_step *step, wf_shape grid, wf_array *const *arrays,
                      const void *values);

// ---- Gradients

// Makes tapes that begin from now on find the gradient by this array, and by all other views of its memory.
wf_status wf_require_grad(wf_array *array);

// The gradient of an array given to wf_require_grad, with the same dtype and shape. It belongs to `array`, and lasts
// until that is released.
wf_array *wf_grad(wf_array *array);

// A zeroed struct means the defaults.
typedef struct wf_tape_options {
    bool replays_continue; // wf_replay may start from the state that the last run left
    // The most bytes that the tape and its backward pass add to the arrays, on their device. To stay within it the tape
    // drops what it saved, and repeats steps on the way back. The default is half of the memory that is available.
    size_t memory_budget;
} wf_tape_options;

// Starts to record everything that is done to the context's arrays. `options` may be NULL. One tape records at a time.
wf_tape *wf_tape_begin(wf_context *context, const wf_tape_options *options);

// Stops recording for good.
wf_status wf_tape_end(wf_tape *tape);

// Stops recording until wf_tape_resume. What is computed meanwhile is a constant to the tape.
wf_status wf_tape_pause(wf_tape *tape);

// Undoes one wf_tape_pause.
wf_status wf_tape_resume(wf_tape *tape);

// Frees the tape and what it saved. NULL is ignored.
void wf_tape_destroy(wf_tape *tape);

// Sets each gradient to the derivative of `loss`, a single floating-point number as it stood when the tape ended, by
// what the marked array held when the tape began. All other arrays keep their values.
wf_status wf_backward(wf_tape *tape, wf_array *loss);

// An array that a tape computed, and weights of the same dtype and shape.
typedef struct wf_seed {
    wf_array *output, *weights;
} wf_seed;

// Like wf_backward, for the sum of all outputs times their weights. With `accumulate` it adds to the gradients.
wf_status wf_vjp(wf_tape *tape, const wf_seed *seeds, int seed_count, bool accumulate);

// An array, and a change in it of the same dtype and shape.
typedef struct wf_tangent {
    wf_array *array, *tangent;
} wf_tangent;

// The next three need kernels built with TANGENTS. They run the tape again from its first contents, so an array that
// it only read must not have been overwritten since. All but their results stays as it was, gradients too.

// Moves marked arrays along the tangents in `directions`, as they were when the tape began. Sets the tangent of each
// of `results` to the derivative of its array, as that stood when the tape ended.
wf_status wf_jvp(wf_tape *tape, const wf_tangent *directions, int direction_count, const wf_tangent *results,
                 int result_count);

// The Hessian of `loss` times the directions. Each result gets the derivative of the gradient by its marked array.
wf_status wf_hvp(wf_tape *tape, wf_array *loss, const wf_tangent *directions, int direction_count,
                 const wf_tangent *results, int result_count);

// Sets an n by n array of WF_F64 to the second derivatives of `loss` by the n floating-point scalars of some marked
// arrays, in order. It takes n products.
wf_status wf_hessian(wf_tape *tape, wf_array *loss, wf_array *const *inputs, int input_count, wf_array *hessian);

// Runs the recorded steps again on the arrays' present contents. Gradients are then those of this run.
wf_status wf_replay(wf_tape *tape);

typedef struct wf_tape_statistics {
    int64_t steps;      // launches, fills, copies and writes, those that stage a view among them
    int64_t launches;   // of kernels
    int64_t adjoints;   // steps whose adjoint ran in the last backward pass
    int64_t repeated;   // launches that it ran again, to keep to the memory budget
    size_t saved_bytes; // old contents and remembered values that are kept for the tape's sake
} wf_tape_statistics;

// What the tape holds now.
wf_tape_statistics wf_tape_stats(const wf_tape *tape);

// ---- Looking at a tape

// The derivative of the loss by what an array held just before a step.
typedef struct wf_adjoint_summary {
    const char *name;             // as given to wf_watch
    const char *step;             // the kernel or the function; NULL for the end of the tape
    int64_t launch;               // the tape's launches up to and including this step
    double norm, least, greatest; // of the finite scalars; the norm is Euclidean
    int64_t non_finite;           // scalars
} wf_adjoint_summary;

// It must not call Weft on the same context.
typedef void (*wf_watcher)(const wf_adjoint_summary *summary, void *user);

// Has each backward pass of the tape summarise the adjoint of an array or a view, marked or not, at each launch, last
// first. A NULL watcher prints to stdout. There are none where the array is not computed from a marked one.
wf_status wf_watch(wf_tape *tape, wf_array *array, const char *name, wf_watcher watcher, void *user);

// From now on, times the tape's steps and notes the norms of their adjoints, for wf_save_report.
wf_status wf_tape_measure(wf_tape *tape);

// Writes a self-contained HTML page about the tape. With $WEFT_REPORT, every tape is measured and saved to that file.
wf_status wf_save_report(const wf_tape *tape, const char *path);

// Writes the graph of the tape's steps and arrays for Graphviz, with repeated ones folded.
wf_status wf_save_dot(const wf_tape *tape, const char *path);

#ifdef __cplusplus
}
#endif

#endif
