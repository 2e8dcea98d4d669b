// The reference for rollout.wf.c. It solves the cart-pole's two equations of motion by Cramer's rule.
#include "problem.h"
#include <math.h>

static void make(problem *p, bool is_large)
{
    int batch = is_large ? 1003 : 3, horizon = 53;
    add_number(p, "batch", batch);
    add_number(p, "horizon", horizon);
    add_number(p, "dt", 0.02);
    add_uniform(p, "force", WF_SHAPE(horizon, batch), 1, -2, 2);
    add_uniform(p, "first_angle", WF_SHAPE(batch), 1, 2, 4);
}

static double loss(const problem *p)
{
    const double gravity = 9.8, total_mass = 1.1, moment = 0.1 * 0.5, arm = 0.5 * 4 / 3, dt = number_of(p, "dt");
    const double *force = table_of(p, "force")->values, *first_angle = table_of(p, "first_angle")->values;
    int batch = (int)number_of(p, "batch"), horizon = (int)number_of(p, "horizon");
    long double cost = 0;
    for (int b = 0; b < batch; b++) {
        double x = 0, v = 0, angle = first_angle[b], spin = 0;
        for (int t = 0; t < horizon; t++) {
            double s = sin(angle), c = cos(angle), u = force[t * batch + b];
            double push = u + moment * spin * spin * s, determinant = total_mass * arm - moment * c * c;
            v += dt * (arm * push - moment * c * gravity * s) / determinant;
            spin += dt * (total_mass * gravity * s - c * push) / determinant;
            x += dt * v;
            angle += dt * spin;
            cost += dt * (1 - c + 0.1 * x * x + 0.001 * u * u);
        }
    }
    return (double)cost;
}

const reference rollout_reference = {"rollout", make, loss};
