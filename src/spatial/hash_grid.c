// Builds a hash grid by a counting sort, which leaves the points of a bucket in the order of their indices.
#include "spatial/spatial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const wf_member word = {"word", WF_I32, 0, 1};
const wf_type wf_dtype_of_wf_hash_grid = {"wf_hash_grid", sizeof(wf_hash_grid), .member_count = 1, .members = &word};

enum { FEWEST_BUCKETS = 256, FLOAT_DIGITS = 24 };

static int32_t bucket_count(int64_t points)
{
    int32_t buckets = FEWEST_BUCKETS;
    while (buckets < points)
        buckets *= 2;
    return buckets;
}

static int64_t word_count(int64_t points)
{
    return WF_GRID_HEADER + points + bucket_count(points) + 1;
}

// The least distance, on the axis where it is greatest, between two cells with one bucket.
static int32_t find_span(const int32_t *header, int dimensions)
{
    int64_t buckets = header[WF_GRID_MASK] + 1, span = buckets;
    for (int64_t ring = 1; ring < span; ring++) {
        for (int64_t k = -ring; k <= ring; k++) {
            const int64_t y = header[WF_GRID_Y_STRIDE], z = dimensions == 3 ? header[WF_GRID_Z_STRIDE] : 0;
            const int64_t rows[] = {ring * y + k * z, z ? k * y + ring * z : ring * y};
            for (int r = 0; r < 2; r++) {
                int64_t x = rows[r] & (buckets - 1);
                span = smaller(span, larger(ring, smaller(x, buckets - x)));
            }
            k = z ? k : ring;
        }
    }
    return (int32_t)span;
}

// The strides are those fractions of the table whose multiples keep furthest apart: the inverse of the golden ratio in
// a plane, and the inverse powers of the plastic number in space.
static void write_header(int32_t *header, const struct building *building, int dimensions)
{
    int32_t buckets = bucket_count(building->count);
    int exponent = 0;
    header[WF_GRID_COUNT] = (int32_t)building->count;
    header[WF_GRID_MASK] = buckets - 1;
    header[WF_GRID_Y_STRIDE] = (int32_t)lround(buckets * (dimensions == 3 ? 0.5698402909980532 : 0.6180339887498949));
    header[WF_GRID_Z_STRIDE] = (int32_t)lround(buckets * 0.7548776662466927);
    header[WF_GRID_SPAN] = find_span(header, dimensions);
    header[WF_GRID_DIGITS] = (int32_t)ldexpf(frexpf(building->cells_per_unit, &exponent), FLOAT_DIGITS);
    header[WF_GRID_EXPONENT] = exponent - FLOAT_DIGITS;
}

static void sort_by_bucket(int32_t *words, const int32_t *bucket_of)
{
    int32_t count = words[WF_GRID_COUNT], buckets = words[WF_GRID_MASK] + 1;
    int32_t *order = words + WF_GRID_HEADER, *starts = order + count;
    memset(starts, 0, ((size_t)buckets + 1) * sizeof *starts);
    for (int32_t i = 0; i < count; i++)
        starts[bucket_of[i]]++;
    for (int32_t b = 0, end = 0; b <= buckets; b++)
        starts[b] = end += starts[b];
    for (int32_t i = count - 1; i >= 0; i--)
        order[--starts[bucket_of[i]]] = i;
}

static inline __attribute__((always_inline)) bool build(const wf_call *call, int dimensions, bool is_double)
{
    const struct building *building = call->values;
    int32_t *words = call->arrays[0].data;
    const void *points = call->arrays[1].data;
    size_t bytes = (size_t)building->count * sizeof(int32_t);
    int32_t *bucket_of = weft_allocate(building->context, bytes);
    if (!bucket_of)
        return false;
    write_header(words, building, dimensions);
    const uint32_t strides[] = {1, words[WF_GRID_Y_STRIDE], words[WF_GRID_Z_STRIDE]}, mask = words[WF_GRID_MASK];
    const float scale = building->cells_per_unit;
    for (int64_t i = 0, count = building->count; i < count; i++) {
        uint32_t bucket = 0;
        for (int k = 0; k < dimensions; k++) {
            int64_t at = i * dimensions + k;
            float coordinate = is_double ? (float)((const double *)points)[at] : ((const float *)points)[at];
            bucket += (uint32_t)wf_detail_cell(coordinate, scale) * strides[k];
        }
        bucket_of[i] = (int32_t)(bucket & mask);
    }
    sort_by_bucket(words, bucket_of);
    weft_free(building->context, bucket_of, bytes);
    return true;
}

#define BUILD_FROM(type, dimensions, is_double)                                                                     \
    static bool build_from_##type(const wf_call *call)                                                              \
    {                                                                                                               \
        return build(call, dimensions, is_double);                                                                  \
    }                                                                                                               \
    static const wf_step from_##type =                                                                              \
        BUILDING_STEP("wf_hash_grid_rebuild", build_from_##type, {"grid", WF_DTYPE(wf_hash_grid), WF_WRITES, true}, \
                      {"points", WF_DTYPE(type), WF_READS, true});
BUILD_FROM(wf_vec2, 2, false)
BUILD_FROM(wf_vec3, 3, false)
BUILD_FROM(wf_vec2d, 2, true)
BUILD_FROM(wf_vec3d, 3, true)

static wf_status rebuild(const char *function, wf_array *grid, wf_array *points, double cell_size)
{
    static const wf_step *const steps[] = {&from_wf_vec2, &from_wf_vec3, &from_wf_vec2d, &from_wf_vec3d};
    wf_context *context = points->context;
    if (!(cell_size >= 1e-18 && cell_size <= 1e18))
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the cell size must be from 1e-18 to 1e18, not %g", function,
                         cell_size);
    struct building building = {context, function, points->count, (float)(1 / cell_size)};
    for (size_t k = 0; k < sizeof steps / sizeof *steps; k++)
        if (weft_dtypes_match(points->layout.dtype, steps[k]->arrays[1].dtype))
            return run_building(steps[k], building, word_count(points->count), (wf_array *[]){grid, points});
    return weft_fail(context, WF_ERROR_ARGUMENT, "%s: 'points' must be vectors of 2 or 3 floats or doubles, not %s",
                     function, points->layout.dtype->name);
}

wf_array *wf_hash_grid_create(wf_array *points, double cell_size)
{
    if (check_items(__func__, NULL, "points", points) != WF_OK)
        return NULL;
    wf_array *grid = wf_zeros(points->context, WF_DTYPE(wf_hash_grid), WF_SHAPE(word_count(points->count)));
    return if_built(grid, rebuild(__func__, grid, points, cell_size));
}

wf_status wf_hash_grid_rebuild(wf_array *grid, wf_array *points, double cell_size)
{
    TRY(check_items(__func__, grid, "points", points));
    return rebuild(__func__, grid, points, cell_size);
}
