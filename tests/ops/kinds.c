// What kinds.h declares.
#include "kinds.h"

static int64_t scalars_in(const wf_array *array)
{
    return wf_array_count(array) * wf_array_dtype(array)->columns;
}

void write_numbers(wf_array *array, const double *numbers)
{
    size_t count = (size_t)scalars_in(array);
    float *floats = calloc(count + 1, sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)numbers[i];
    wf_scalar scalar = wf_array_dtype(array)->scalar;
    wf_write(array, scalar == WF_SCALAR_F32 ? floats : (const void *)numbers, count * wf_scalar_size(scalar));
    free(floats);
}

void read_numbers(wf_array *array, double *numbers)
{
    size_t count = (size_t)scalars_in(array);
    float *floats = calloc(count + 1, sizeof *floats);
    wf_scalar scalar = wf_array_dtype(array)->scalar;
    wf_read(array, scalar == WF_SCALAR_F32 ? floats : (void *)numbers, count * wf_scalar_size(scalar));
    for (size_t i = 0; scalar == WF_SCALAR_F32 && i < count; i++)
        numbers[i] = floats[i];
    free(floats);
}

static int64_t count_of(wf_shape shape)
{
    return shape.extent[0] * shape.extent[1] * shape.extent[2] * shape.extent[3];
}

static wf_array *make_buckets(struct subject *subject, uint64_t *seed, wf_dtype dtype, wf_shape shape)
{
    wf_bucket buckets[4];
    bool has_gradient = random_below(seed, 2);
    for (int64_t b = 0, left = count_of(shape); b < 4; left -= buckets[b++].count) {
        int64_t count = b == 3 ? left : random_below(seed, 3) ? random_below(seed, (int)left + 1) : 0;
        for (int k = 0; count > 0 && k <= has_gradient; k++)
            subject->memory[2 * b + k] = calloc((size_t)count, dtype->size);
        buckets[b] = (wf_bucket){subject->memory[2 * b], count, subject->memory[2 * b + 1]};
    }
    return wf_reshape(wf_bucketed(ctx, dtype, buckets, 4), shape);
}

static wf_array *make_pitched(struct subject *subject, wf_dtype dtype, wf_shape shape)
{
    wf_wrap_options options = {0};
    int64_t bytes = (int64_t)dtype->size;
    for (int a = shape.rank - 1; a >= 0; a--) {
        options.strides[a] = bytes;
        bytes = bytes * shape.extent[a] + 8;
    }
    subject->memory[0] = calloc(1, (size_t)bytes);
    options.gradient = subject->memory[1] = calloc(1, (size_t)bytes);
    return wf_wrap(ctx, dtype, shape, subject->memory[0], &options);
}

static wf_array *make_whole(struct subject *subject, uint64_t *seed, enum kind kind, wf_dtype dtype, wf_shape shape)
{
    if (kind == BUCKETED || kind == INDEXED_BUCKETS)
        return make_buckets(subject, seed, dtype, shape);
    if (kind == PITCHED)
        return make_pitched(subject, dtype, shape);
    if (kind != FIELD)
        return wf_zeros(ctx, dtype, shape);
    subject->members[0] = (wf_member){"tag", WF_I64, 0, 1};
    subject->members[1] = (wf_member){"part", dtype, 8, 1};
    subject->record = (wf_type){"record", 8 + dtype->size, .member_count = 2, .members = subject->members};
    return wf_field(wf_zeros(ctx, &subject->record, shape), "part");
}

// Picks indices from an axis of twice the view's extent.
static void pick_indices(struct subject *subject, uint64_t *seed, int axis, bool is_sliced, bool may_repeat)
{
    int64_t extent = subject->shape.extent[axis], *picked = subject->steps[axis];
    int64_t step = (int64_t[]){1, 2, -1, -2}[random_below(seed, 4)], start = step > 0 ? 0 : 2 * extent - 1;
    for (int64_t i = 0; i < extent; i++)
        picked[i] = start + i * step;
    if (is_sliced) {
        subject->view = wf_slice(subject->view, axis, start, start + extent * step, step);
        return;
    }
    for (int64_t i = 0; i < extent; i++) {
        int64_t other = random_below(seed, (int)i + 1), moved = picked[i];
        picked[i] = picked[other];
        picked[other] = may_repeat && i % 3 == 1 ? picked[other] : moved;
    }
    subject->view = wf_indexed(subject->view, axis, wf_from_host(ctx, WF_I64, WF_SHAPE(extent), picked));
}

static void make_view(struct subject *subject, uint64_t *seed, enum kind kind, wf_shape whole, bool is_written)
{
    int64_t strides[WF_MAX_RANK] = {0};
    for (int64_t a = whole.rank - 1, stride = 1; a >= 0; stride *= whole.extent[a--])
        strides[kind == TRANSPOSED && (a == 0 || a == whole.rank - 1) ? whole.rank - 1 - a : a] = stride;
    subject->view = kind == TRANSPOSED  ? wf_transposed(subject->whole, 0, whole.rank - 1)
                    : kind == BROADCAST ? wf_broadcast(subject->whole, subject->shape)
                                        : subject->whole;
    for (int a = 0; a < whole.rank; a++) {
        int64_t extent = subject->shape.extent[a], *steps = subject->steps[a] = calloc((size_t)extent, sizeof *steps);
        for (int64_t i = 0; i < extent; i++)
            steps[i] = kind == BROADCAST && whole.extent[a] == 1 ? 0 : i;
        if (kind == SLICED || kind == INDEXED || kind == INDEXED_BUCKETS)
            pick_indices(subject, seed, a, kind == SLICED || (a > 0 && random_below(seed, 2)), !is_written);
        for (int64_t i = 0; i < extent; i++)
            steps[i] *= strides[a];
    }
}

void make_subject(struct subject *subject, uint64_t *seed, enum kind kind, wf_dtype dtype, wf_shape shape,
                  bool is_written)
{
    *subject = (struct subject){.width = dtype->columns, .shape = shape};
    wf_shape whole = shape;
    for (int a = 0; a < shape.rank; a++) {
        if (kind == SLICED || kind == INDEXED || kind == INDEXED_BUCKETS)
            whole.extent[a] *= 2;
        else if (kind == BROADCAST && random_below(seed, 3))
            whole.extent[a] = 1;
        else if (kind == TRANSPOSED && (a == 0 || a == shape.rank - 1))
            whole.extent[a] = shape.extent[shape.rank - 1 - a];
    }
    subject->whole = marked(make_whole(subject, seed, kind, dtype, whole));
    make_view(subject, seed, kind, whole, is_written);
    assert_ok(0);

    subject->scalars = count_of(whole) * subject->width;
    subject->model = calloc((size_t)subject->scalars, sizeof *subject->model);
    double *numbers = subject->first_tangents = calloc((size_t)subject->scalars, sizeof *numbers);
    for (int64_t i = 0; i < subject->scalars; i++)
        subject->model[i].value = numbers[i] = random_below(seed, 7) - 3;
    write_numbers(subject->whole, numbers);
    for (int64_t i = 0; i < subject->scalars; i++)
        subject->model[i].tangent = numbers[i] = random_below(seed, 9) - 4;
}

void free_subject(struct subject *subject)
{
    for (int k = 0; k < COUNT(subject->memory); k++)
        free(subject->memory[k]);
    for (int a = 0; a < WF_MAX_RANK; a++)
        free(subject->steps[a]);
    free(subject->model);
    free(subject->first_tangents);
}

struct dual *model_of(const struct subject *subject, int64_t scalar)
{
    int64_t position = 0, rest = scalar / subject->width;
    for (int a = subject->shape.rank - 1; a >= 0; rest /= subject->shape.extent[a--])
        position += subject->steps[a][rest % subject->shape.extent[a]];
    return &subject->model[position * subject->width + scalar % subject->width];
}
