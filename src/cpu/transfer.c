// Transfers: copies of strands, the order in which axes are walked, and blocks for places that lie across each other.
#include "cpu/cpu.h"

#include <string.h>

// A worker is worth starting for about this many bytes.
#define TRANSFER_GRAIN ((int64_t)192 << 10)

// A block of a transposition has this many elements on a side, and no larger ones than these.
#define BLOCK_SIDE 64
#define LARGEST_BLOCKED 24

// ---- Strands

static inline __attribute__((always_inline)) void copy_each(int64_t size, struct strand target, struct strand source)
{
    int64_t count = target.axis.extent, step = target.axis.stride, source_step = source.axis.stride;
    const int64_t *table = target.axis.table, *source_table = source.axis.table;
#define EACH_ELEMENT(to, from)                                  \
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) \
        memcpy(target.bytes + (to), source.bytes + (from), (size_t)size)
    if (table && source_table) {
        EACH_ELEMENT(table[i * step], source_table[i * source_step]);
    } else if (table) {
        EACH_ELEMENT(table[i * step], i * source_step);
    } else if (source_table) {
        EACH_ELEMENT(i * step, source_table[i * source_step]);
    } else {
        EACH_ELEMENT(i * step, i * source_step);
    }
}

static bool has_stride(struct strand strand, int64_t stride)
{
    return !strand.axis.table && strand.axis.stride == stride;
}

void weft_cpu_copy(const struct loops *loops, int64_t size, struct strand target, struct strand source)
{
    int64_t count = target.axis.extent, done = 0;
    if (has_stride(target, size) && has_stride(source, size)) {
        memmove(target.bytes, source.bytes, (size_t)(size * count));
        return;
    }
    if (has_stride(target, size) && has_stride(source, 0)) {
        loops->fill(size, target.bytes, source.bytes, count);
        return;
    }
    if (!target.axis.table && !source.axis.table)
        done = loops->copy_spaced(size, (struct spaced){target.bytes, target.axis.stride},
                                  (struct spaced){source.bytes, source.axis.stride}, count);
    if (done < count)
        BY_ELEMENT_SIZE(size, copy_each, strand_part(target, done, count - done),
                        strand_part(source, done, count - done));
}

// ---- Places

struct job {
    const struct loops *loops;
    enum transfer transfer;
    char *target_bytes, *source_bytes;
    struct layout target, source;
    int64_t count; // of elements, or of rows of blocks
    int workers;
    struct axis across[2], along[2]; // with blocks: the axes that are packed in the source, and in the target
};

static void transfer_strand(const struct job *job, struct strand target, struct strand source)
{
    wf_dtype dtype = job->target.dtype;
    int64_t size = (int64_t)dtype->size;
    bool adds = job->transfer == TRANSFER_ADD || job->transfer == TRANSFER_ADD_REAL;
    const struct domain *domain = adds && dtype->rows ? job->loops->domains[dtype->scalar] : NULL;
    if (job->transfer == TRANSFER_COPY)
        weft_cpu_copy(job->loops, size, target, source);
    else if (domain && scalar_is_real(dtype->scalar) && has_stride(target, size) && has_stride(source, size) &&
             ((uintptr_t)target.bytes | (uintptr_t)source.bytes) % wf_scalar_size(dtype->scalar) == 0)
        domain->map(TERM_FIRST, true, target.bytes, source.bytes, NULL,
                    target.axis.extent * dtype->rows * dtype->columns);
    else
        weft_cpu_combine(job->transfer, dtype, target, source);
}

static bool transfer_run(void *state, struct run target, struct run source)
{
    const struct job *job = state;
    transfer_strand(job, (struct strand){job->target_bytes + target.offset, target.axis},
                    (struct strand){job->source_bytes + source.offset, source.axis});
    return true;
}

// One row of blocks.
struct band {
    const struct job *job;
    int64_t first_row;
};

static bool transfer_band(void *state, struct run target_plane, struct run source_plane)
{
    const struct band *band = state;
    const struct job *job = band->job;
    int64_t size = (int64_t)job->target.dtype->size, row = band->first_row;
    int64_t rows = smaller(BLOCK_SIDE, job->across[0].extent - row), width = job->along[0].extent;
    char *target = job->target_bytes + target_plane.offset + axis_offset(target_plane.axis, 0);
    char *source = job->source_bytes + source_plane.offset + axis_offset(source_plane.axis, 0);
    for (int64_t column = 0; column < width; column += BLOCK_SIDE) {
        int64_t columns = smaller(BLOCK_SIDE, width - column);
        struct spaced to = {target + row * job->across[0].stride + column * size, job->across[0].stride};
        struct spaced from = {source + column * job->along[1].stride + row * size, job->along[1].stride};
        _Alignas(POOL_ALIGNMENT) char turned[BLOCK_SIDE * BLOCK_SIDE * LARGEST_BLOCKED];
        bool is_direct = job->transfer == TRANSFER_COPY;
        job->loops->transpose(size, is_direct ? to : (struct spaced){turned, columns * size}, from, rows, columns);
        for (int64_t r = 0; !is_direct && r < rows; r++)
            transfer_strand(job, packed_strand(to.bytes + r * to.stride, job->target.dtype, columns),
                            packed_strand(turned + r * columns * size, job->target.dtype, columns));
    }
    return true;
}

static int64_t bands_in_plane(const struct job *job)
{
    return (job->across[0].extent + BLOCK_SIDE - 1) / BLOCK_SIDE;
}

static void transfer_piece(void *state, int worker, int phase)
{
    (void)phase;
    struct job *job = state;
    struct range piece =
        job->workers > 1 ? range_piece(job->count, worker, job->workers) : (struct range){0, job->count};
    if (job->across[0].extent == 0) {
        weft_traverse(&job->target, &job->source, piece, transfer_run, job);
        return;
    }
    for (int64_t b = piece.begin; b < piece.end; b++) {
        int64_t plane = b / bands_in_plane(job);
        weft_traverse(&job->target, &job->source, (struct range){plane, plane + 1}, transfer_band,
                      &(struct band){job, b % bands_in_plane(job) * BLOCK_SIDE});
    }
}

static bool is_packed_axis(struct axis axis, struct axis other, int64_t size)
{
    return !axis.table && !other.table && axis.stride == size && axis.extent >= 8 && other.stride != 0;
}

// If the two places are packed along different axes, takes those out of the layouts, which then list planes.
static void plan_blocks(struct job *job)
{
    int64_t size = (int64_t)job->target.dtype->size;
    int last = job->target.rank - 1;
    struct axis *target = job->target.axes, *source = job->source.axes;
    for (int a = 0; a < last && size <= LARGEST_BLOCKED && is_packed_axis(target[last], source[last], size); a++) {
        if (!is_packed_axis(source[a], target[a], size))
            continue;
        job->across[0] = target[a], job->across[1] = source[a];
        job->along[0] = target[last], job->along[1] = source[last];
        target[a].extent = source[a].extent = target[last].extent = source[last].extent = 1;
        job->count = weft_layout_count(&job->target) * bands_in_plane(job);
        return;
    }
}

int weft_cpu_transfer_workers(const wf_context *context, int64_t bytes)
{
    return (int)larger(1, smaller(bytes / TRANSFER_GRAIN, context->threads));
}

// One axis for one worker needs no plan.
static bool copy_short_run(const wf_context *context, struct place target, struct place source)
{
    const struct layout *to = target.layout, *from = source.layout;
    int64_t size = (int64_t)to->dtype->size, count = to->axes[0].extent;
    if (to->rank > 1 || count == 0 || count * size >= 2 * TRANSFER_GRAIN || to->axes[0].table || from->axes[0].table)
        return false;
    weft_cpu_copy(context_loops(context), size, (struct strand){target.bytes + to->offset, to->axes[0]},
                  (struct strand){source.bytes + from->offset, from->axes[0]});
    return true;
}

void weft_cpu_transfer(wf_context *context, enum transfer transfer, struct place target, struct place source)
{
    if (transfer == TRANSFER_COPY && copy_short_run(context, target, source))
        return;
    if (transfer == TRANSFER_ZERO)
        source = target;
    struct job job;
    job.loops = context_loops(context);
    job.transfer = transfer;
    job.target_bytes = target.bytes;
    job.source_bytes = source.bytes;
    job.target = *target.layout;
    job.source = *source.layout;
    job.count = weft_layout_count(target.layout);
    job.across[0].extent = 0;
    // Elements that may be named twice are updated by one worker. A scattered element costs what a vector does.
    bool is_scattered = weft_layout_has_table(target.layout) || weft_layout_has_table(source.layout);
    int64_t cost = larger((int64_t)target.layout->dtype->size, is_scattered ? 32 : 1);
    job.workers = target.layout->may_repeat ? 1 : weft_cpu_transfer_workers(context, job.count * cost);
    if (job.target.rank > 1 && job.count > 0) {
        weft_layouts_order((struct layout *[]){&job.target, &job.source}, 2, NULL);
        plan_blocks(&job);
    }
    if (job.workers == 1)
        transfer_piece(&job, 0, 0);
    else
        weft_cpu_parallel(context, job.workers, 1, transfer_piece, &job);
}
