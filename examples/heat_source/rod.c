// The Thomas algorithm for the matrix with 1 + 2 * rate on its diagonal, and -rate beside it.
#include "rod.h"

void rod_diffuse(double temperature[CELLS], double rate)
{
    double pivots[CELLS] = {1 + 2 * rate};
    for (int i = 1; i < CELLS; i++) {
        pivots[i] = 1 + 2 * rate - rate * rate / pivots[i - 1];
        temperature[i] += rate / pivots[i - 1] * temperature[i - 1];
    }
    for (int i = CELLS - 1; i >= 0; i--)
        temperature[i] = (temperature[i] + (i + 1 < CELLS ? rate * temperature[i + 1] : 0)) / pivots[i];
}
