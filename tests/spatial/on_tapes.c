// Simulations that rebuild a structure at each step: their gradients, their replays, and under a memory budget.
#include "suites.h"

#include <weft/check.h>

enum { MOST = 256 };

#define RADIUS 0.3

struct world {
    int side, steps;
    wf_array *start, *loss; // the first is marked
    wf_tape *tape;
};

typedef void (*simulation)(struct world *world);

// A sheet of side x side vertices over the unit square, each moved at random by up to `noise`.
static wf_array *sheet(int side, double height, double noise, uint64_t seed)
{
    wf_vec3d points[MOST];
    for (int k = 0; k < side * side; k++) {
        double x = random_unit(&seed), y = random_unit(&seed), z = random_unit(&seed);
        points[k] = (wf_vec3d){(double)(k % side) / (side - 1) + noise * x,
                               floor((double)k / side) / (side - 1) + noise * y, height + noise * z};
    }
    return wf_from_host(ctx, WF_VEC3D, WF_SHAPE((int64_t)side * side), points);
}

static wf_array *like(wf_array *array, wf_dtype dtype)
{
    return wf_zeros(ctx, dtype, wf_array_shape(array));
}

static wf_array *flattened(wf_array *start)
{
    wf_array *x = like(start, WF_VEC2D);
    wf_copy(wf_field(x, "x"), wf_field(start, "x"));
    wf_copy(wf_field(x, "y"), wf_field(start, "y"));
    return x;
}

static void spread_particles(struct world *world)
{
    wf_array *x = flattened(world->start), *moved = like(x, WF_VEC2D), *grid = wf_hash_grid_create(x, RADIUS);
    for (int t = 0; t < world->steps; t++) {
        wf_hash_grid_rebuild(grid, x, RADIUS);
        wf_zero(moved);
        repel(ctx, wf_array_shape(x), grid, x, RADIUS, moved);
        wf_copy(x, moved);
    }
    wf_inner(world->loss, x, x, WF_ALL_AXES);
}

// The points start above the sheet, and some lie beyond its edges and corners.
static void pull_sheet(struct world *world)
{
    wf_array *x = like(world->start, WF_VEC3D), *vertices = like(x, WF_VEC3D), *faces = sheet_faces(world->side);
    wf_copy(vertices, world->start);
    wf_axpy(x, 1.5, world->start);
    wf_axpy(x, -0.5, sheet(world->side, -1, 0.5, 7));
    wf_array *mesh = wf_mesh_create(vertices, faces);
    for (int t = 0; t < world->steps; t++) {
        attract(ctx, wf_array_shape(x), mesh, vertices, x, vertices, world->loss);
        if (t % 3 == 1)
            wf_mesh_rebuild(mesh, vertices, faces);
        else
            wf_mesh_refit(mesh, vertices);
    }
}

static struct world record(simulation simulate, int side, int steps, uint64_t seed, size_t budget)
{
    struct world world = {side, steps, marked(sheet(side, 0, 0.2, seed)), zeros(1), NULL};
    world.tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = budget});
    wf_zero(world.loss);
    simulate(&world);
    assert_ok(wf_tape_end(world.tape));
    return world;
}

static void read_gradient(const struct world *world, wf_vec3d gradient[MOST])
{
    wf_backward(world->tape, world->loss);
    assert_ok(wf_read(wf_grad(world->start), gradient, sizeof *gradient * (size_t)wf_array_count(world->start)));
    assert_true(isnormal(gradient[world->side + 1].x));
}

static void assert_alike(const struct world *first, const struct world *second)
{
    wf_vec3d a[MOST] = {0}, b[MOST] = {0};
    read_gradient(first, a);
    read_gradient(second, b);
    for (int k = 0; k < MOST; k++)
        assert_true(fabs(a[k].x - b[k].x) + fabs(a[k].y - b[k].y) + fabs(a[k].z - b[k].z) <= (on_gpu() ? 1e-8 : 0));
}

static const simulation simulations[] = {spread_particles, pull_sheet};

TEST(gradients_agree_with_the_reference)
{
    for (int k = 0; k < COUNT(simulations); k++) {
        wf_vec3d gradient[MOST];
        struct world world = record(simulations[k], 4, 3, 1, 0);
        read_gradient(&world, gradient);
        assert_ok(wf_gradcheck(world.tape, world.loss, &(wf_gradcheck_options){.most_entries = -1}, NULL));
    }
}

TEST(a_replay_builds_again)
{
    for (int k = 0; k < COUNT(simulations); k++) {
        struct world replayed = record(simulations[k], 6, 4, 1, 0), fresh = record(simulations[k], 6, 4, 2, 0);
        wf_copy(replayed.start, fresh.start);
        assert_ok(wf_replay(replayed.tape));
        assert_alike(&replayed, &fresh);
    }
}

TEST(a_budget_changes_no_gradient)
{
    for (int k = 0; k < COUNT(simulations); k++) {
        struct world roomy = record(simulations[k], 7, 40, 1, 0);
        struct world tight = record(simulations[k], 7, 40, 1, wf_tape_stats(roomy.tape).saved_bytes / 2);
        assert_alike(&roomy, &tight);
        assert_true(wf_tape_stats(tight.tape).repeated > 0);
    }
}

TEST(neighbours_in_a_plane_are_those_of_all_pairs)
{
    wf_vec2d x[MOST], moved[MOST];
    wf_array *points = flattened(sheet(16, 0, 0.2, 1)), *result = like(points, WF_VEC2D);
    repel(ctx, WF_SHAPE(MOST), wf_hash_grid_create(points, RADIUS / 2), points, RADIUS, result);
    wf_read(points, x, sizeof x);
    assert_ok(wf_read(result, moved, sizeof moved));
    for (int i = 0; i < MOST; i++) {
        double expected = x[i].x;
        for (int j = 0; j < MOST; j++)
            expected += (x[i].x - x[j].x) * fmax(RADIUS * RADIUS - pow(hypot(x[i].x - x[j].x, x[i].y - x[j].y), 2), 0);
        assert_true(fabs(moved[i].x - expected) < 1e-12);
    }
}

// Over a flat sheet the closest point follows the point across every edge, so the step changes only the height.
TEST(a_point_over_an_inner_edge_slides_across_it)
{
    wf_vec3d points[] = {{0.5, 0.5, 0.3}, {0.3, 0.3, 0.1}, {0.5, 0.7, 0.7}, {0.1, 0.5, 0}}, slopes[COUNT(points)];
    wf_array *x = marked(wf_from_host(ctx, WF_VEC3D, WF_SHAPE(COUNT(points)), points)), *ones = like(x, WF_VEC3D);
    wf_array *vertices = sheet(3, 0, 0, 0), *mesh = wf_mesh_create(vertices, sheet_faces(3));
    wf_fill_scalar(ones, 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    attract(ctx, wf_array_shape(x), mesh, vertices, x, like(vertices, WF_VEC3D), zeros(1));
    wf_tape_end(tape);
    wf_vjp(tape, &(wf_seed){x, ones}, 1, false);
    assert_ok(wf_read(wf_grad(x), slopes, sizeof slopes));
    for (int k = 0; k < COUNT(points); k++)
        assert_true(fabs(slopes[k].x - 1) + fabs(slopes[k].y - 1) + fabs(slopes[k].z - 15.0 / 16) < 1e-14);
}

int test_on_tapes(void)
{
    const struct CMUnitTest tests[] = {IN_CONTEXT(gradients_agree_with_the_reference),
                                       IN_CONTEXT(a_replay_builds_again), IN_CONTEXT(a_budget_changes_no_gradient),
                                       IN_CONTEXT(neighbours_in_a_plane_are_those_of_all_pairs),
                                       IN_CONTEXT(a_point_over_an_inner_edge_slides_across_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
