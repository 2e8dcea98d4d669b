// One step of Adam or of gradient descent, as the host and a GPU both take it.
#ifndef WEFT_CORE_DESCENT_H
#define WEFT_CORE_DESCENT_H

#include <math.h>
#include <stdint.h>

// mean = keeps_mean * mean + takes_gradient * gradient, and the square likewise.
struct descent_rule {
    double rate, keeps_value;
    double keeps_mean, takes_gradient;
    double keeps_square, root_factor, epsilon;
};

// For `width` scalars in a row in each of `count` elements. The moments are packed, and NULL where the rule has none.
struct descent {
    struct descent_rule rule;
    char *values;
    const char *gradients;
    double *means, *squares;
    int64_t count, stride, width, scalar;
};

#ifdef __cplusplus
WF_INLINE
#else
static inline
#endif
double descended(const struct descent *job, int64_t position, double value, double gradient)
{
    const struct descent_rule *rule = &job->rule;
    double direction = gradient;
    if (job->means)
        direction = job->means[position] = rule->keeps_mean * job->means[position] + rule->takes_gradient * gradient;
    if (job->squares) {
        double square = rule->keeps_square * job->squares[position] + (1 - rule->keeps_square) * gradient * gradient;
        job->squares[position] = square;
        direction /= rule->root_factor * sqrt(square) + rule->epsilon;
    }
    return rule->keeps_value * value - rule->rate * direction;
}

#endif
