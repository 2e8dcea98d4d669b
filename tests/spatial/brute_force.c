// Every query against a search of all the items in double, on ordinary and on awkward input.
#include "suites.h"

enum { MOST = 4500, QUERIES = 21 };
enum layout { SPREAD, LATTICE, COINCIDENT, COLLINEAR, FAR, TINY, SPOILED, LAYOUTS };

static const int sizes[] = {0, 1, 2, 3, 37, 64, 65, 300, MOST};
static uint64_t seed;

typedef double triple __attribute__((vector_size(32), aligned(8)));
#define TRIPLE(v) ((triple){(v).x, (v).y, (v).z})
#define DOT(a, b) ((a)[0] * (b)[0] + (a)[1] * (b)[1] + (a)[2] * (b)[2])
#define CROSS(a, b) \
    ((triple){(a)[1] * (b)[2] - (a)[2] * (b)[1], (a)[2] * (b)[0] - (a)[0] * (b)[2], (a)[0] * (b)[1] - (a)[1] * (b)[0]})

static float unit_of(enum layout layout)
{
    return layout == FAR ? 1e15F : layout == TINY ? 1e-12F : 1;
}

static float coordinate(enum layout layout)
{
    static const float awkward[] = {NAN, INFINITY, -INFINITY, 3e38F, -1e30F, 1e10F};
    if (layout == SPOILED && random_below(&seed, 12) == 0)
        return awkward[random_below(&seed, COUNT(awkward))];
    if (layout == LATTICE)
        return (float)(random_below(&seed, 9) - 4) / 4;
    return layout == COINCIDENT ? 0.25F : (float)(2 * random_unit(&seed) - 1) * unit_of(layout);
}

static wf_array *scatter(wf_vec3 *points, int count, enum layout layout)
{
    for (int i = 0; i < count; i++) {
        float x = coordinate(layout), y = coordinate(layout), z = coordinate(layout);
        points[i] = layout == COLLINEAR ? (wf_vec3){x, x, -x} : (wf_vec3){x, y, z};
    }
    return wf_from_host(ctx, WF_VEC3, WF_SHAPE(count), points);
}

// What a query should say of an item. Rounding decides those at the edge.
enum verdict { OUT, IN, EITHER };
static enum verdict verdicts[QUERIES * MOST];

static enum verdict judge(double value, double bound, bool is_exact)
{
    return !is_exact && fabs(value - bound) < 1e-5 * fabs(bound) ? EITHER : value <= bound ? IN : OUT;
}

// Returns how many items were found, and releases the counts.
static int check_found(wf_array *counts, int n, int skipped, int most)
{
    static int found[QUERIES * MOST];
    assert_ok(wf_read(counts, found, sizeof *found * QUERIES * (size_t)n));
    wf_release(counts);
    int total = 0;
    for (int q = 0; q < QUERIES; q++) {
        int count = 0, missed = 0;
        for (int k = q * n; k < (q + 1) * n; k++) {
            enum verdict verdict = k - q * n == skipped ? OUT : verdicts[k];
            assert_in_range(found[k], 0, verdict != OUT);
            count += found[k];
            missed += verdict == IN && !found[k];
        }
        assert_true(count <= most && (missed == 0 || count == most));
        total += count;
    }
    return total;
}

#define EACH_INPUT(n, layout)                                                                                     \
    for (enum layout layout = 0; (layout) < LAYOUTS; (layout)++)                                                  \
        for (int size = 0, (n) = 0; size < COUNT(sizes) && ((n) = sizes[size], (n) < MOST || (layout) == SPREAD); \
             size++)

static wf_vec3 points[3 * MOST], uppers[MOST], first[QUERIES], second[QUERIES];

TEST(neighbours_are_found_once)
{
    static const float radii[] = {0, 0.1F, 0.25F, 0.5F, 3, 1000, -1, NAN};
    int total = 0;
    EACH_INPUT (n, layout) {
        wf_array *all = scatter(points, n, layout), *centres = scatter(first, QUERIES, layout);
        wf_array *grid = wf_hash_grid_create(all, 0.25 * unit_of(layout));
        for (int r = 0; r < COUNT(radii); r++) {
            float radius = radii[r] * unit_of(layout);
            for (int k = 0; k < QUERIES * n; k++) {
                triple offset = TRIPLE(points[k % n]) - TRIPLE(first[k / n]);
                verdicts[k] = judge(sqrt(DOT(offset, offset)), radius, layout == LATTICE);
            }
            int most = r == 3 && size % 2 ? 4 : MOST;
            wf_array *counts = wf_zeros(ctx, WF_I32, WF_SHAPE(QUERIES, n));
            find_neighbours(ctx, WF_SHAPE(QUERIES), n, grid, all, centres, radius, 2, most, counts);
            total += check_found(counts, n, 2, most);
        }
    }
    assert_true(total > 100000);
}

static enum verdict judge_box(int item, int query, bool is_ray, bool is_exact, double limit)
{
    triple lower = TRIPLE(points[item]), upper = TRIPLE(uppers[item]);
    triple a = TRIPLE(first[query]), b = TRIPLE(second[query]);
    double entry = 0, exit = limit;
    for (int k = 0; k < 3; k++) {
        if (!(lower[k] <= upper[k]) || (is_ray ? !isfinite(a[k] + b[k]) : !(a[k] <= b[k])))
            return OUT;
        if ((!is_ray || b[k] == 0) && (upper[k] < a[k] || lower[k] > (is_ray ? a[k] : b[k])))
            return OUT;
        if (is_ray && b[k] != 0) {
            entry = fmax(entry, fmin((lower[k] - a[k]) / b[k], (upper[k] - a[k]) / b[k]));
            exit = fmin(exit, fmax((lower[k] - a[k]) / b[k], (upper[k] - a[k]) / b[k]));
        }
    }
    bool is_extreme = is_ray && fmax(DOT(a, a), DOT(b, b)) > 1e70; // a difference or an inverse leaves float's range
    return is_extreme ? EITHER : judge(entry, exit, is_exact);
}

// Some boxes are flat, and a few are inside out.
static wf_array *grown(wf_vec3 *corners, const wf_vec3 *lowers, int count, enum layout layout, float scale)
{
    for (int i = 0; i < count; i++) {
        float size = scale * unit_of(layout) * (float)(random_below(&seed, 12) - 1) / 16;
        corners[i] = (wf_vec3){lowers[i].x + size, lowers[i].y + (i % 5 ? size : 0), lowers[i].z + fabsf(size)};
    }
    return wf_from_host(ctx, WF_VEC3, WF_SHAPE(count), corners);
}

static int check_boxes(wf_array *bvh, int n, enum layout layout, bool is_ray, int most)
{
    wf_array *a = scatter(first, QUERIES, layout);
    wf_array *b = is_ray ? scatter(second, QUERIES, layout) : grown(second, first, QUERIES, layout, 2);
    float limit = most == MOST ? INFINITY : 0.5F;
    for (int k = 0; k < QUERIES * n; k++)
        verdicts[k] = judge_box(k % n, k / n, is_ray, layout == LATTICE, fmin(limit, 1e38));
    wf_array *counts = wf_zeros(ctx, WF_I32, WF_SHAPE(QUERIES, n));
    find_boxes(ctx, WF_SHAPE(QUERIES), n, bvh, a, b, is_ray, limit, 2, most, counts);
    return check_found(counts, n, 2, most);
}

TEST(boxes_are_found_once_after_a_build_and_a_refit)
{
    int totals[2] = {0};
    EACH_INPUT (n, layout) {
        wf_array *bvh = NULL;
        for (int round = 0; round < 2; round++) {
            wf_array *low = scatter(points, n, layout), *high = grown(uppers, points, n, layout, 1);
            if (bvh)
                wf_bvh_refit(bvh, low, high);
            else
                bvh = wf_bvh_create(low, high);
            for (int kind = 0; kind < 4; kind++)
                totals[kind % 2] += check_boxes(bvh, n, layout, kind % 2, kind < 2 ? MOST : 3);
        }
    }
    assert_true(totals[0] > 5000 && totals[1] > 5000);
}

// ---- Meshes

static wf_vec3i faces[MOST];

// Solves the normal equations on the plane, and on each edge.
static double distance_to_face(int face, wf_vec3 point)
{
    triple corner[] = {TRIPLE(points[faces[face].x]), TRIPLE(points[faces[face].y]), TRIPLE(points[faces[face].z])};
    triple u = corner[1] - corner[0], v = corner[2] - corner[0], p = TRIPLE(point) - corner[0];
    double determinant = DOT(u, u) * DOT(v, v) - DOT(u, v) * DOT(u, v);
    double s = (DOT(p, u) * DOT(v, v) - DOT(p, v) * DOT(u, v)) / determinant;
    double t = (DOT(p, v) * DOT(u, u) - DOT(p, u) * DOT(u, v)) / determinant;
    triple off = p - s * u - t * v;
    double least = s >= 0 && t >= 0 && s + t <= 1 ? DOT(off, off) : INFINITY;
    for (int k = 0; k < 3 && isfinite(determinant); k++) {
        triple edge = corner[(k + 1) % 3] - corner[k], from = TRIPLE(point) - corner[k];
        off = from - edge * fmin(fmax(DOT(from, edge) / DOT(edge, edge), 0), 1);
        least = fmin(least, DOT(off, off));
    }
    return sqrt(least);
}

// By Cramer's rule. A hit counts only if it is clear of the edges, and not at a grazing angle.
static double distance_along_ray(int face, int query)
{
    triple a = TRIPLE(points[faces[face].x]), d = TRIPLE(second[query]), p = TRIPLE(first[query]) - a;
    triple u = TRIPLE(points[faces[face].y]) - a, v = TRIPLE(points[faces[face].z]) - a;
    triple normal = CROSS(u, v), turned = CROSS(p, d);
    double determinant = -DOT(d, normal), s = DOT(v, turned) / determinant, t = -DOT(u, turned) / determinant;
    double distance = DOT(p, normal) / determinant;
    bool is_clear = fabs(determinant) > 1e-2 * sqrt(DOT(u, u) * DOT(v, v) * DOT(d, d));
    return is_clear && fmin(fmin(s, t), 1 - s - t) > 1e-3 && distance > 1e-3 ? distance : INFINITY;
}

// What is found must lie on its face, at the distance given, and no face may be nearer. Returns whether there is one.
static bool check_face(int n, int query, bool is_ray, float limit, float unit, int face, wf_vec4 found)
{
    double least = limit, slack = 2e-5 * unit, along = is_ray ? 1e-3 : slack;
    for (int k = 0; k < n; k++)
        least = fmin(least, is_ray ? distance_along_ray(k, query) : distance_to_face(k, first[query]));
    assert_true(found.w <= least + along && found.w <= limit);
    if (face < 0) {
        assert_true(found.w == limit);
        return false;
    }
    assert_in_range(face, 0, n - 1);
    assert_true(distance_to_face(face, (wf_vec3){found.x, found.y, found.z}) <= slack);
    triple offset = TRIPLE(found) - TRIPLE(first[query]) - TRIPLE(second[query]) * (is_ray ? found.w : 0.0);
    assert_true(fabs(sqrt(DOT(offset, offset)) - (is_ray ? 0 : found.w)) <= slack);
    return true;
}

static int check_faces(wf_array *mesh, wf_array *vertices, int n, enum layout layout, bool is_ray, float limit)
{
    int face[QUERIES], total = 0;
    wf_vec4 found[QUERIES];
    enum layout of_queries = layout == SPOILED || layout == COLLINEAR ? SPREAD : layout;
    wf_array *origins = scatter(first, QUERIES, of_queries), *directions = scatter(second, QUERIES, of_queries);
    first[0].y = NAN;
    first[1].z = INFINITY;
    second[2] = (wf_vec3){0};
    wf_write(origins, first, sizeof first);
    wf_write(directions, second, sizeof second);
    wf_array *faces_found = wf_zeros(ctx, WF_I32, WF_SHAPE(QUERIES)),
             *points_found = wf_zeros(ctx, WF_VEC4, WF_SHAPE(QUERIES));
    find_faces(ctx, WF_SHAPE(QUERIES), mesh, vertices, origins, directions, is_ray, limit, faces_found, points_found);
    wf_read(faces_found, face, sizeof face);
    assert_ok(wf_read(points_found, found, sizeof found));
    for (int q = 0; q < QUERIES; q++)
        total += check_face(n, q, is_ray, limit, unit_of(layout), face[q], found[q]);
    return total;
}

// The triangles are small, and some repeat a corner. A spoiled one is not finite, or else is far away.
static wf_array *scatter_triangles(int n, enum layout layout)
{
    wf_release(scatter(points, 3 * n, layout));
    for (int k = 0; k < 3 * n; k++) {
        wf_vec3 a = points[k - k % 3], b = points[k];
        if (k % 3 && (layout == SPREAD || (layout == SPOILED && isfinite(b.x + b.y + b.z))))
            points[k] = (wf_vec3){a.x + fmodf(b.x, 1) / 4, a.y + fmodf(b.y, 1) / 4, a.z + fmodf(b.z, 1) / 4};
        faces[k / 3] = (wf_vec3i){k - 2, k / 3 % 7 == 5 ? k : k - 1, k};
    }
    return wf_from_host(ctx, WF_VEC3, WF_SHAPE(3L * n), points);
}

TEST(the_nearest_face_is_found_after_a_build_and_a_refit)
{
    int totals[2] = {0};
    EACH_INPUT (n, layout) {
        wf_array *vertices = scatter_triangles(n, layout);
        wf_array *mesh = wf_mesh_create(vertices, wf_from_host(ctx, WF_VEC3I, WF_SHAPE(n), faces));
        for (int round = 0; round < 2; round++) {
            totals[0] += check_faces(mesh, vertices, n, layout, false, (round ? 0.3F : 100) * unit_of(layout));
            totals[1] += check_faces(mesh, vertices, n, layout, true, round ? 0.5F : INFINITY);
            vertices = scatter_triangles(n, layout);
            wf_mesh_refit(mesh, vertices);
        }
    }
    assert_true(totals[0] > 1000 && totals[1] > 250);
}

TEST(no_ray_slips_through_an_edge_or_a_vertex)
{
    enum { SIDE = 12, RAYS = 2000 };
    static wf_vec3 origins[RAYS], directions[RAYS];
    static int face[RAYS];
    for (int k = 0; k < SIDE * SIDE; k++)
        points[k] = (wf_vec3){0.1F * (float)(k % SIDE), 0.1F * floorf((float)k / SIDE), 0.01F * coordinate(SPREAD)};
    for (int r = 0; r < RAYS; r++) {
        int k = (1 + random_below(&seed, SIDE - 3)) * SIDE + 1 + random_below(&seed, SIDE - 3);
        wf_vec3 a = points[k], b = points[k + (int[]){0, 1, SIDE, SIDE + 1}[r % 4]];
        wf_vec3 d = directions[r] = r % 3 ? (wf_vec3){coordinate(SPREAD), coordinate(SPREAD), 1} : (wf_vec3){0, 0, -1};
        origins[r] = (wf_vec3){(a.x + b.x) / 2 - d.x, (a.y + b.y) / 2 - d.y, (a.z + b.z) / 2 - d.z};
    }
    wf_array *vertices = wf_from_host(ctx, WF_VEC3, WF_SHAPE(SIDE * SIDE), points);
    wf_array *faces_found = wf_zeros(ctx, WF_I32, WF_SHAPE(RAYS));
    find_faces(ctx, WF_SHAPE(RAYS), wf_mesh_create(vertices, sheet_faces(SIDE)), vertices,
               wf_from_host(ctx, WF_VEC3, WF_SHAPE(RAYS), origins),
               wf_from_host(ctx, WF_VEC3, WF_SHAPE(RAYS), directions), true, 2, faces_found,
               wf_zeros(ctx, WF_VEC4, WF_SHAPE(RAYS)));
    assert_ok(wf_read(faces_found, face, sizeof face));
    for (int r = 0; r < RAYS; r++)
        assert_true(face[r] >= 0);
}

TEST(a_build_has_the_same_bits_on_any_number_of_threads)
{
    static wf_bvh built[2][MOST + 1];
    wf_array *vertices = scatter_triangles(MOST, LATTICE);
    for (int k = 0; k < 2; k++) {
        wf_set_threads(ctx, k ? 5 : 1);
        assert_ok(wf_read(wf_mesh_create(vertices, wf_from_host(ctx, WF_VEC3I, WF_SHAPE(MOST), faces)), built[k],
                          sizeof built[k]));
    }
    assert_memory_equal(built[0], built[1], sizeof built[0]);
}

TEST(bad_input_is_refused)
{
    wf_array *four = scatter(points, 4, SPREAD), *three = scatter(points, 3, SPREAD), *square = sheet_faces(2);
    wf_array *grid = wf_hash_grid_create(four, 1), *bvh = wf_bvh_create(four, four);
    assert_refused(wf_hash_grid_create(four, 0), WF_ERROR_ARGUMENT, "the cell size must be");
    assert_refused(wf_hash_grid_rebuild(grid, four, NAN), WF_ERROR_ARGUMENT, "the cell size must be");
    assert_refused(wf_hash_grid_create(square, 1), WF_ERROR_ARGUMENT, "floats or doubles, not wf_vec3i");
    assert_refused(wf_hash_grid_create(wf_reshape(four, WF_SHAPE(2, 2)), 1), WF_ERROR_ARGUMENT, "must have one axis");
    assert_refused(wf_hash_grid_rebuild(grid, three, 1), WF_ERROR_ARGUMENT, "'grid' was not created for 3 items");
    assert_refused(wf_hash_grid_rebuild(grid, NULL, 1), WF_ERROR_ARGUMENT, "'points' is NULL");
    assert_refused(wf_hash_grid_rebuild(bvh, four, 1), WF_ERROR_ARGUMENT, "must have dtype wf_hash_grid");
    assert_refused(wf_bvh_create(four, three), WF_ERROR_ARGUMENT, "the shapes differ");
    assert_refused(wf_bvh_refit(bvh, three, three), WF_ERROR_ARGUMENT, "'bvh' was not created for 3 items");
    assert_refused(wf_mesh_refit(NULL, four), WF_ERROR_ARGUMENT, "'mesh' is NULL");
    assert_refused(wf_mesh_create(four, four), WF_ERROR_ARGUMENT, "'faces' must have dtype wf_vec3i");
    assert_refused(wf_mesh_create(three, square), WF_ERROR_ARGUMENT, "), but there are 3 vertices");
    assert_refused(wf_mesh_refit(wf_mesh_create(four, square), three), WF_ERROR_ARGUMENT, "there are 3 vertices");
    assert_refused(wf_mesh_refit(bvh, four), WF_ERROR_ARGUMENT, "not built from a mesh");
    assert_null(wf_hash_grid_create(NULL, 1));
    assert_null(wf_bvh_create(NULL, NULL));
    assert_null(wf_mesh_create(NULL, NULL));
}

int test_against_brute_force(void)
{
    const struct CMUnitTest tests[] = {IN_CONTEXT(neighbours_are_found_once),
                                       IN_CONTEXT(boxes_are_found_once_after_a_build_and_a_refit),
                                       IN_CONTEXT(the_nearest_face_is_found_after_a_build_and_a_refit),
                                       IN_CONTEXT(no_ray_slips_through_an_edge_or_a_vertex),
                                       IN_CONTEXT(a_build_has_the_same_bits_on_any_number_of_threads),
                                       IN_CONTEXT(bad_input_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
