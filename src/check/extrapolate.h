// The slopes of a function that can only be called, from central differences and Richardson extrapolation.
#ifndef WEFT_CHECK_EXTRAPOLATE_H
#define WEFT_CHECK_EXTRAPOLATE_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/dtype.h>

// A function along a line through a point. It begins a larger struct.
struct line {
    // Results that cannot be had are NaN.
    void (*evaluate)(struct line *self, const double *inputs, double *results);
    int64_t input_count, result_count;
    double *point, *direction;
    double *typical;       // the size of numbers like each input; positive
    double *centre;        // the results at the point
    wf_scalar coarsest;    // the type that the function computes in
    bool tries_unit_steps; // it may also be called with inputs moved by a fraction of 1, whatever their sizes
};

struct slope {
    double value;
    double error; // estimated; infinite if there is no slope
    double jump;  // 0 but at a kink, where the slopes ahead and behind are `value` plus and minus this
    double noise; // in the function's results
    bool is_flat; // the result never changed
};

// Sets a slope for each result. Returns false if there is no memory.
bool weft_extrapolate(struct line *line, struct slope *slopes);

#endif
