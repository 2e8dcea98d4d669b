// Finds a plate's conductivity from how patterns of heat fade in it. Each rank has a strip of the plate's rows.
#include "plate.wf.h"
#include "plot.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/mpi.h>
#include <weft/optimize.h>
#include <weft/vtk.h>

// SIDE counts the border.
enum { SIDE = 66, EXPERIMENTS = 3, STEPS = 30, ITERATIONS = 150 };

typedef struct strip {
    wf_context *ctx;
    int rank, size, above, below;
    int first, rows; // the plate's row that is this strip's upper border, and the rows inside the border
    wf_array *k, *u[2], *measured[EXPERIMENTS];
} strip;

static wf_array *new_field(const strip *s)
{
    return wf_zeros(s->ctx, WF_F32, WF_SHAPE(s->rows + 2, SIDE));
}

static strip take_strip(wf_context *ctx)
{
    strip s = {.ctx = ctx};
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.size);
    s.above = s.rank > 0 ? s.rank - 1 : MPI_PROC_NULL;
    s.below = s.rank + 1 < s.size ? s.rank + 1 : MPI_PROC_NULL;
    s.first = (SIDE - 2) * s.rank / s.size;
    s.rows = (SIDE - 2) * (s.rank + 1) / s.size - s.first;
    s.k = new_field(&s);
    s.u[0] = new_field(&s);
    s.u[1] = new_field(&s);
    return s;
}

static void set_conductivity(const strip *s, wf_array *unknown)
{
    conductivity_of(s->ctx, WF_SHAPE(s->rows + 2, SIDE), SIDE, unknown, s->k);
    wf_mpi_exchange_halos(s->ctx, s->k, 0, 1, s->above, s->below);
}

// Returns the last temperatures.
static wf_array *run_experiment(const strip *s, int experiment)
{
    wf_shape inside = WF_SHAPE(s->rows, SIDE - 2);
    wf_zero(s->u[0]);
    wf_zero(s->u[1]);
    warm(s->ctx, inside, SIDE, s->first, (float)(M_PI * experiment / EXPERIMENTS), s->u[0]);
    for (int t = 0; t < STEPS; t++) {
        wf_mpi_exchange_halos(s->ctx, s->u[t % 2], 0, 1, s->above, s->below);
        conduct(s->ctx, inside, SIDE, s->k, s->u[t % 2], s->u[1 - t % 2]);
    }
    return s->u[STEPS % 2];
}

// The true plate has a ring that conducts well around a core that conducts badly.
static void measure(strip *s)
{
    static float truth[SIDE][SIDE];
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            double radius = hypot(i - 35, j - 30);
            truth[i][j] = (float)(1.5 * exp(-pow((radius - 20) / 5, 2)) - 1.5 * exp(-pow(radius / 9, 2)));
        }
    }
    set_conductivity(s, wf_from_host(s->ctx, WF_F32, WF_SHAPE(s->rows + 2, SIDE), truth[s->first]));
    for (int e = 0; e < EXPERIMENTS; e++) {
        s->measured[e] = new_field(s);
        wf_copy(s->measured[e], run_experiment(s, e));
    }
}

static void recover(const strip *s, float losses[ITERATIONS])
{
    wf_array *unknown = new_field(s), *loss = wf_zeros(s->ctx, WF_F32, WF_SHAPE(1));
    wf_require_grad(unknown);
    wf_tape *tape = wf_mpi_tape_begin(s->ctx, NULL);
    set_conductivity(s, unknown);
    wf_zero(loss);
    for (int e = 0; e < EXPERIMENTS; e++)
        compare(s->ctx, WF_SHAPE(s->rows, SIDE - 2), SIDE, run_experiment(s, e), s->measured[e], loss);
    wf_mpi_all_reduce(s->ctx, loss, loss, MPI_SUM);
    wf_tape_end(tape);

    wf_adam adam = {.rate = 0.05, .epsilon = 1e-4};
    for (int iteration = 0; iteration < ITERATIONS && wf_sync(s->ctx) == WF_OK; iteration++) {
        wf_backward(tape, loss);
        wf_read(loss, &losses[iteration], sizeof(float));
        if (s->rank == 0 && iteration % 15 == 0)
            printf("iteration %3d   loss %10.6f\n", iteration, losses[iteration]);
        wf_adam_step(&adam, unknown);
        wf_replay(tape);
    }
}

// The conductivity of the whole plate, on every rank. Each adds its own rows.
static wf_array *collect(const strip *s, float values[SIDE - 2][SIDE - 2])
{
    wf_array *whole = wf_zeros(s->ctx, WF_F32, WF_SHAPE(SIDE - 2, SIDE - 2));
    wf_array *inside = wf_slice(wf_slice(s->k, 0, 1, s->rows + 1, 1), 1, 1, SIDE - 1, 1);
    wf_copy(wf_slice(whole, 0, s->first, s->first + s->rows, 1), inside);
    wf_mpi_all_reduce(s->ctx, whole, whole, MPI_SUM);
    wf_read(whole, values, sizeof(float[SIDE - 2][SIDE - 2]));
    return whole;
}

static int draw(int ranks, const float *truth, const float *found, const float losses[ITERATIONS])
{
    canvas *c = plot_create(3);
    if (!c)
        return EXIT_FAILURE;
    plot_field(c, 0, "True conductivity", truth, SIDE - 2, SIDE - 2, 0.04f, 0.2f);
    plot_field(c, 1, "Recovered in strips", found, SIDE - 2, SIDE - 2, 0.04f, 0.2f);
    for (int rank = 1; rank < ranks; rank++) {
        float down = (float)rank / (float)ranks;
        canvas_line(c, plot_point(1, 0, down), plot_point(1, 1, down), 1, (colour){1, 1, 1, 0.7f});
    }
    plot_losses(c, 2, losses, ITERATIONS);
    return plot_finish(c, "heat_mpi.png", losses[0], losses[ITERATIONS - 1]);
}

int main(int argc, char **argv)
{
    static float truth[SIDE - 2][SIDE - 2], found[SIDE - 2][SIDE - 2], losses[ITERATIONS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    wf_context *ctx = wf_context_create(NULL);
    wf_mpi_join(ctx, MPI_COMM_WORLD);
    strip s = take_strip(ctx);
    if (s.rank == 0)
        printf("Recovering %d conductivities on %d ranks\n", (SIDE - 2) * (SIDE - 2), s.size);

    measure(&s);
    wf_array *wanted = collect(&s, truth);
    recover(&s, losses);
    wf_vtk_field fields[] = {{"true conductivity", wanted, false}, {"conductivity", collect(&s, found), false}};
    if (s.rank == 0)
        wf_save_vtk_grid("heat_mpi.vti", NULL, fields, 2);
    wf_status status = wf_mpi_sync(ctx); // an error on any rank is one on all, and has been printed
    wf_context_destroy(ctx);
    MPI_Finalize();
    if (status != WF_OK)
        return EXIT_FAILURE;
    return s.rank == 0 ? draw(s.size, truth[0], found[0], losses) : EXIT_SUCCESS;
}
