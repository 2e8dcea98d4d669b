// A plain C solver for heat in a rod. It owns its buffers, and knows nothing of Weft.
#ifndef ROD_H
#define ROD_H

#define CELLS 64

struct rod {
    double temperature[CELLS], heating[CELLS];
};

// One implicit step of diffusion between cold ends, in place: a symmetric tridiagonal solve.
void rod_diffuse(double temperature[CELLS], double rate);

#endif
