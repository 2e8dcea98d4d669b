// Builds and refits hierarchies of boxes and of triangles.
#include "spatial/arrange.h"

#include <float.h>
#include <math.h>

#define MEMBER(name, dtype) {#name, dtype, offsetof(wf_bvh, name), 1}
static const wf_member members[] = {MEMBER(left_lower, WF_VEC3),  MEMBER(left_upper, WF_VEC3),
                                    MEMBER(right_lower, WF_VEC3), MEMBER(right_upper, WF_VEC3),
                                    MEMBER(corners, WF_VEC3I),    MEMBER(item, WF_I32)};
const wf_type wf_dtype_of_wf_bvh = {"wf_bvh", sizeof(wf_bvh), .member_count = 6, .members = members};

#define INLINE static inline __attribute__((always_inline))

// ---- Boxes

typedef float quad __attribute__((vector_size(16)));
typedef int32_t quad_mask __attribute__((vector_size(16)));

struct box {
    quad lower, upper;
};

// It is finite, so that WEFT_CHECK=finite has nothing against it.
#define EMPTY_BOX ((struct box){{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}})

static quad quad_of(wf_vec3 v)
{
    return (quad){v.x, v.y, v.z};
}

static wf_vec3 vector_of(quad q)
{
    return (wf_vec3){q[0], q[1], q[2]};
}

static quad choose(quad_mask mask, quad yes, quad no)
{
    return (quad)((mask & (quad_mask)yes) | (~mask & (quad_mask)no));
}

static struct box hull(struct box a, struct box b)
{
    return (struct box){choose(a.lower < b.lower, a.lower, b.lower), choose(a.upper > b.upper, a.upper, b.upper)};
}

static bool holds_in_all(quad_mask mask)
{
    return mask[0] & mask[1] & mask[2];
}

enum source { BOXES, TRIANGLES, DOUBLE_TRIANGLES };

struct tree {
    wf_bvh *elements;
    int32_t count, width; // of the leaves, and of those of a full tree
    enum source source;
    const wf_view *inputs; // the lowers and the uppers, or the vertices and perhaps the faces
    bool *has_strays;      // set if an item is not in the inputs
};

// A double gets the floats on both sides of it.
INLINE struct box vertex_box(const struct tree *tree, int32_t vertex)
{
    if (tree->source == TRIANGLES) {
        quad point = quad_of(((const wf_vec3 *)tree->inputs[0].data)[vertex]);
        return (struct box){point, point};
    }
    wf_vec3d v = ((const wf_vec3d *)tree->inputs[0].data)[vertex];
    quad point = {(float)v.x, (float)v.y, (float)v.z};
    quad margin = (quad){fabsf(point[0]), fabsf(point[1]), fabsf(point[2])} * FLT_EPSILON + FLT_MIN;
    return (struct box){point - margin, point + margin};
}

// A refit takes the items from the leaves, which the program may have overwritten.
INLINE bool is_stray(const struct tree *tree, int32_t item, wf_vec3i corners)
{
    uint32_t extent = (uint32_t)tree->inputs[0].extent[0];
    if (tree->source == BOXES)
        return (uint32_t)item >= extent || corners.x != -1;
    return (uint32_t)corners.x >= extent || (uint32_t)corners.y >= extent || (uint32_t)corners.z >= extent;
}

// Empty if a corner has a NaN, or if a vertex is not finite.
INLINE struct box item_box(const struct tree *tree, int32_t item, wf_vec3i corners)
{
    if (is_stray(tree, item, corners)) {
        __atomic_store_n(tree->has_strays, true, __ATOMIC_RELAXED);
        return EMPTY_BOX;
    }
    if (tree->source == BOXES) {
        struct box box = {quad_of(((const wf_vec3 *)tree->inputs[0].data)[item]),
                          quad_of(((const wf_vec3 *)tree->inputs[1].data)[item])};
        return holds_in_all(box.lower <= box.upper) ? box : EMPTY_BOX;
    }
    struct box a = vertex_box(tree, corners.x), b = vertex_box(tree, corners.y), c = vertex_box(tree, corners.z);
    return holds_in_all(a.lower * 0 + b.lower * 0 + c.lower * 0 == 0) ? hull(a, hull(b, c)) : EMPTY_BOX;
}

static void set_children(wf_bvh *element, struct box left, struct box right)
{
    element->left_lower = vector_of(left.lower);
    element->left_upper = vector_of(left.upper);
    element->right_lower = vector_of(right.lower);
    element->right_upper = vector_of(right.upper);
}

// ---- Fitting

enum { BUNDLE = 32 };

INLINE struct box leaf_box(const struct tree *tree, int32_t position)
{
    const wf_bvh *leaf = &tree->elements[position + 1];
    return item_box(tree, leaf->item, leaf->corners);
}

// The same as `fit` for a subtree that is full and small. Its leaves are read first, so that their cache misses
// overlap.
static struct box fit_bundle(const struct tree *tree, int32_t first)
{
    struct box boxes[BUNDLE];
    for (int k = 0; k < BUNDLE; k++)
        boxes[k] = leaf_box(tree, first + k);
    for (int half = 1; half < BUNDLE; half *= 2) {
        for (int k = 0; k < BUNDLE; k += 2 * half) {
            set_children(&tree->elements[first + k + half], boxes[k], boxes[k + half]);
            boxes[k] = hull(boxes[k], boxes[k + half]);
        }
    }
    return boxes[0];
}

// Sets the boxes in the subtree of `width` leaves from `first` on, and returns its own.
static struct box fit(const struct tree *tree, int32_t first, int32_t width)
{
    int32_t half = width / 2;
    if (width == 1)
        return leaf_box(tree, first);
    if (width == BUNDLE && first + width <= tree->count)
        return fit_bundle(tree, first);
    if (first + half >= tree->count)
        return fit(tree, first, half);
    struct box left, right;
    if (half > LEAVES_WORTH_A_TASK) {
#pragma omp task shared(left)
        left = fit(tree, first, half);
        right = fit(tree, first + half, half);
#pragma omp taskwait
    } else {
        left = fit(tree, first, half);
        right = fit(tree, first + half, half);
    }
    set_children(&tree->elements[first + half], left, right);
    return hull(left, right);
}

static void fit_all(const struct tree *tree)
{
    tree->elements[0] = (wf_bvh){.corners = {tree->count ? tree->width : 0, 0, 0}, .item = tree->count};
    if (tree->count)
        set_children(&tree->elements[tree->count], fit(tree, 0, tree->width), EMPTY_BOX);
}

// ---- Building

static wf_vec3i corners_of(const struct tree *tree, int32_t item)
{
    return tree->source == BOXES ? (wf_vec3i){-1, -1, -1} : ((const wf_vec3i *)tree->inputs[1].data)[item];
}

static void choose_leaves(const struct tree *tree, const struct arrangement *arrangement)
{
#pragma omp taskloop grainsize(4 * LEAVES_WORTH_A_TASK)
    for (size_t k = 0; k < (size_t)tree->count; k++) { // Clang warns of a signed counter in a task loop
        int32_t item = (int32_t)k;
        struct box box = item_box(tree, item, corners_of(tree, item));
        quad centre = box.lower * 0.25f + box.upper * 0.25f; // halved, so that no spread overflows
        for (int axis = 0; axis < 3; axis++)
            arrangement->centres[axis][item] = isfinite(centre[axis]) ? centre[axis] : 0;
    }
    weft_arrange(arrangement, tree->width);
#pragma omp taskloop grainsize(4 * LEAVES_WORTH_A_TASK)
    for (size_t k = 0; k < (size_t)tree->count; k++) {
        int32_t item = tree->elements[k + 1].item = arrangement->sorted[0][k];
        tree->elements[k + 1].corners = corners_of(tree, item);
    }
}

static void report_stray(const struct tree *tree, const struct building *building, bool is_refit)
{
    const wf_bvh *leaf = &tree->elements[1];
    while (!is_stray(tree, leaf->item, leaf->corners))
        leaf++;
    wf_vec3i at = leaf->corners;
    if (tree->source == BOXES || (is_refit && at.x == -1))
        weft_report(building->context, WF_ERROR_ARGUMENT, "%s: the hierarchy was not built from %s", building->function,
                    tree->source == BOXES ? "boxes" : "a mesh");
    else
        weft_report(building->context, WF_ERROR_ARGUMENT,
                    "%s: face %d has the corners (%d, %d, %d), but there are %d vertices", building->function,
                    leaf->item, at.x, at.y, at.z, (int)tree->inputs[0].extent[0]);
}

static bool run(const wf_call *call, enum source source, bool is_refit)
{
    const struct building *building = call->values;
    bool has_strays = false;
    struct tree tree = {call->arrays[0].data, (int32_t)building->count, 2, source, call->arrays + 1, &has_strays};
    while (tree.width < tree.count)
        tree.width *= 2;
    size_t bytes = is_refit ? 0 : (size_t)tree.count * ARRANGEMENT_WORDS * sizeof(int32_t);
    int32_t *block = weft_allocate(building->context, bytes);
    if (!block)
        return false;
#pragma omp parallel num_threads(building->context->threads) if (tree.count > 2 * LEAVES_WORTH_A_TASK)
#pragma omp single
    {
        if (!is_refit) {
            struct arrangement arrangement = arrangement_in(block, tree.count);
            choose_leaves(&tree, &arrangement);
        }
        fit_all(&tree);
    }
    weft_free(building->context, block, bytes);
    if (has_strays)
        report_stray(&tree, building, is_refit);
    return !has_strays;
}

// ---- The steps

#define INPUT(name, dtype) {name, dtype, WF_READS, true}
#define STEP(step, title, source, role, ...)            \
    static bool run_##step(const wf_call *call)         \
    {                                                   \
        return run(call, source, (role) == WF_UPDATES); \
    }                                                   \
    static const wf_step step = BUILDING_STEP(          \
        title, run_##step, {(source) == BOXES ? "bvh" : "mesh", WF_DTYPE(wf_bvh), role, true}, __VA_ARGS__);
STEP(box_build, "wf_bvh_rebuild", BOXES, WF_WRITES, INPUT("lowers", WF_VEC3), INPUT("uppers", WF_VEC3))
STEP(box_refit, "wf_bvh_refit", BOXES, WF_UPDATES, INPUT("lowers", WF_VEC3), INPUT("uppers", WF_VEC3))
STEP(mesh_build, "wf_mesh_rebuild", TRIANGLES, WF_WRITES, INPUT("vertices", WF_VEC3), INPUT("faces", WF_VEC3I))
STEP(mesh_refit, "wf_mesh_refit", TRIANGLES, WF_UPDATES, INPUT("vertices", WF_VEC3))
STEP(double_build, "wf_mesh_rebuild", DOUBLE_TRIANGLES, WF_WRITES, INPUT("vertices", WF_VEC3D),
     INPUT("faces", WF_VEC3I))
STEP(double_refit, "wf_mesh_refit", DOUBLE_TRIANGLES, WF_UPDATES, INPUT("vertices", WF_VEC3D))

static wf_array *blank_tree(const wf_array *items)
{
    return wf_zeros(items->context, WF_DTYPE(wf_bvh), WF_SHAPE(items->count + 1));
}

static wf_status from_boxes(const char *function, const wf_step *step, wf_array *bvh, wf_array *lowers,
                            wf_array *uppers)
{
    TRY(check_items(function, bvh, "lowers", lowers));
    TRY(weft_check_alike(function, lowers, uppers));
    return run_building(step, (struct building){lowers->context, function, .count = lowers->count}, lowers->count + 1,
                        (wf_array *[]){bvh, lowers, uppers});
}

wf_array *wf_bvh_create(wf_array *lowers, wf_array *uppers)
{
    wf_array *bvh = check_items(__func__, uppers, "lowers", lowers) == WF_OK ? blank_tree(lowers) : NULL;
    return if_built(bvh, from_boxes(__func__, &box_build, bvh, lowers, uppers));
}

wf_status wf_bvh_rebuild(wf_array *bvh, wf_array *lowers, wf_array *uppers)
{
    return from_boxes(__func__, &box_build, bvh, lowers, uppers);
}

wf_status wf_bvh_refit(wf_array *bvh, wf_array *lowers, wf_array *uppers)
{
    return from_boxes(__func__, &box_refit, bvh, lowers, uppers);
}

static bool is_double(const wf_array *vertices)
{
    return weft_dtypes_match(vertices->layout.dtype, WF_VEC3D);
}

static wf_status from_faces(const char *function, wf_array *mesh, wf_array *vertices, wf_array *faces)
{
    TRY(check_items(function, mesh, "vertices", vertices));
    TRY(check_items(function, vertices, "faces", faces));
    return run_building(is_double(vertices) ? &double_build : &mesh_build,
                        (struct building){vertices->context, function, .count = faces->count}, faces->count + 1,
                        (wf_array *[]){mesh, vertices, faces});
}

wf_array *wf_mesh_create(wf_array *vertices, wf_array *faces)
{
    wf_array *mesh = check_items(__func__, vertices, "faces", faces) == WF_OK ? blank_tree(faces) : NULL;
    return if_built(mesh, from_faces(__func__, mesh, vertices, faces));
}

wf_status wf_mesh_rebuild(wf_array *mesh, wf_array *vertices, wf_array *faces)
{
    return from_faces(__func__, mesh, vertices, faces);
}

wf_status wf_mesh_refit(wf_array *mesh, wf_array *vertices)
{
    TRY(check_items(__func__, mesh, "vertices", vertices));
    int64_t count = larger(smaller(wf_array_count(mesh) - 1, WF_MAX_SPATIAL_ITEMS), 0);
    return run_building(is_double(vertices) ? &double_refit : &mesh_refit,
                        (struct building){vertices->context, __func__, .count = count}, count + 1,
                        (wf_array *[]){mesh, vertices});
}
