// The loops over strands of elements, for each scalar type.
#include "cpu/cpu.h"

#include <math.h>
#include <string.h>

// ---- Whole elements

static bool is_packed(struct strand strand, size_t size)
{
    return !strand.axis.table && strand.axis.stride == (int64_t)size;
}

static void zero(size_t size, struct strand target)
{
    static const char zeros[16];
    if (is_packed(target, size))
        memset(target.bytes, 0, size * (size_t)target.axis.extent);
    else if (size <= sizeof zeros)
        weft_cpu_copy(&weft_loops_baseline, (int64_t)size, target,
                      (struct strand){(char *)zeros, {target.axis.extent, 0, NULL}});
    else
        for (int64_t i = 0; i < target.axis.extent; i++)
            memset(target.bytes + axis_offset(target.axis, i), 0, size);
}

// ---- Arithmetic, on `width` consecutive scalars of each element

// Integers are added as unsigned ones, which wrap.
#define EACH_INTEGER(X)        \
    X(BOOL, uint8_t, uint8_t)  \
    X(I8, int8_t, uint8_t)     \
    X(U8, uint8_t, uint8_t)    \
    X(I16, int16_t, uint16_t)  \
    X(U16, uint16_t, uint16_t) \
    X(I32, int32_t, uint32_t) X(U32, uint32_t, uint32_t) X(I64, int64_t, uint64_t) X(U64, uint64_t, uint64_t)
#define EACH_REAL(X) X(F16, _Float16, float) X(F32, float, float) X(F64, double, double)

// As in fmin and fmax, a NaN loses.
#define BEATS(x, relation, y) ((x)relation(y) || isnan((double)(y)))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_COMBINE(name, type, expression)                                                      \
    static void name(struct strand target, struct strand source, int64_t width)                     \
    {                                                                                               \
        for (int64_t i = 0; i < target.axis.extent; i++) {                                          \
            type *restrict to = (type *)(target.bytes + axis_offset(target.axis, i));               \
            const type *restrict from = (const type *)(source.bytes + axis_offset(source.axis, i)); \
            for (int64_t c = 0; c < width; c++)                                                     \
                to[c] = (type)(expression);                                                         \
        }                                                                                           \
    }

#define DEFINE_ARITHMETIC(scalar, type, sum)                                                     \
    typedef type unaligned_##scalar __attribute__((aligned(1)));                                 \
    DEFINE_COMBINE(add_##scalar, unaligned_##scalar, SUM((sum)to[c], (sum)from[c]))              \
    DEFINE_COMBINE(min_##scalar, unaligned_##scalar, BEATS(from[c], <, to[c]) ? from[c] : to[c]) \
    DEFINE_COMBINE(max_##scalar, unaligned_##scalar, BEATS(from[c], >, to[c]) ? from[c] : to[c])

#define DEFINE_REAL(scalar, type, sum)                                                                              \
    static bool has_nan_##scalar(struct strand strand, int64_t width)                                               \
    {                                                                                                               \
        int found = 0;                                                                                              \
        for (int64_t i = 0; i < strand.axis.extent; i++) {                                                          \
            const unaligned_##scalar *at = (const void *)(strand.bytes + axis_offset(strand.axis, i));              \
            for (int64_t c = 0; c < width; c++)                                                                     \
                found |= isnan((sum)at[c]);                                                                         \
        }                                                                                                           \
        return found;                                                                                               \
    }                                                                                                               \
                                                                                                                    \
    static void share_##scalar(const struct ties *ties, size_t offset)                                              \
    {                                                                                                               \
        sum before = *(const unaligned_##scalar *)(ties->before + offset);                                          \
        sum after = *(const unaligned_##scalar *)(ties->after + offset);                                            \
        unaligned_##scalar *gradient = (void *)(ties->gradient + offset), *share = (void *)(ties->shares + offset); \
        bool old_value_ties = before == after || *share == 0;                                                       \
        *share = (type)((sum) * gradient / ((sum) * share + (sum)old_value_ties));                                  \
        *gradient = old_value_ties ? *share : 0;                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

EACH_INTEGER(DEFINE_ARITHMETIC)
EACH_REAL(DEFINE_ARITHMETIC)
EACH_REAL(DEFINE_REAL)

typedef void combiner(struct strand target, struct strand source, int64_t width);

#define INTEGER_ROW(scalar, type, sum) [WF_SCALAR_##scalar] = {add_##scalar, min_##scalar, max_##scalar, NULL, NULL},
#define REAL_ROW(scalar, type, sum) \
    [WF_SCALAR_##scalar] = {add_##scalar, min_##scalar, max_##scalar, has_nan_##scalar, share_##scalar},

static const struct arithmetic {
    combiner *add, *min, *max;
    bool (*has_nan)(struct strand strand, int64_t width);
    void (*share)(const struct ties *ties, size_t offset);
} arithmetic[WF_SCALAR_COUNT] = {EACH_INTEGER(INTEGER_ROW) EACH_REAL(REAL_ROW)};

struct leaf_work {
    enum transfer transfer;
    struct strand target, source;
    int64_t repeats; // of the leaf, end to end
    bool found;
};

// Packed elements that are one leaf make one long leaf.
static void each_leaf(wf_dtype dtype, void (*visit)(void *state, struct leaf leaf), struct leaf_work *work)
{
    work->repeats = 1;
    if (dtype->rows && is_packed(work->target, dtype->size) && is_packed(work->source, dtype->size)) {
        work->repeats = work->target.axis.extent;
        work->target.axis.extent = 1;
    }
    weft_each_leaf(dtype, 0, visit, work);
}

static struct strand at_leaf(struct strand strand, struct leaf leaf)
{
    strand.bytes += leaf.offset;
    return strand;
}

static void combine_leaf(void *state, struct leaf leaf)
{
    const struct leaf_work *work = state;
    const struct arithmetic *row = &arithmetic[leaf.scalar];
    combiner *combine = work->transfer == TRANSFER_MIN   ? row->min
                        : work->transfer == TRANSFER_MAX ? row->max
                                                         : row->add;
    if (work->transfer != TRANSFER_ADD_REAL || scalar_is_real(leaf.scalar))
        combine(at_leaf(work->target, leaf), at_leaf(work->source, leaf), leaf.count * work->repeats);
}

void weft_cpu_combine(enum transfer transfer, wf_dtype dtype, struct strand target, struct strand source)
{
    if (transfer == TRANSFER_ZERO)
        zero(dtype->size, target);
    else
        each_leaf(dtype, combine_leaf, &(struct leaf_work){.transfer = transfer, .target = target, .source = source});
}

static void search_leaf(void *state, struct leaf leaf)
{
    struct leaf_work *work = state;
    if (scalar_is_real(leaf.scalar))
        work->found |= arithmetic[leaf.scalar].has_nan(at_leaf(work->target, leaf), leaf.count * work->repeats);
}

bool weft_cpu_has_nan(wf_dtype dtype, struct strand strand)
{
    struct leaf_work work = {.target = strand, .source = strand};
    each_leaf(dtype, search_leaf, &work);
    return work.found;
}

static void share_leaf(void *state, struct leaf leaf)
{
    const struct ties *ties = state;
    for (size_t i = 0; scalar_is_real(leaf.scalar) && i < (size_t)ties->count; i++)
        for (size_t c = 0; c < (size_t)leaf.count; c++)
            arithmetic[leaf.scalar].share(ties, i * ties->dtype->size + leaf.offset + c * wf_scalar_size(leaf.scalar));
}

void weft_cpu_share_ties(wf_context *context, const struct ties *ties)
{
    (void)context;
    weft_each_leaf(ties->dtype, 0, share_leaf, (void *)ties);
}
