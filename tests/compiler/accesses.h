// One thread of a linear map for each way of reaching memory, as text that both weftc and the C compiler take.
//
// The thread (i, j) of a ROWS x n grid reads x and adds to y, which both have ROWS x 8n cells, and so to each other's
// gradients. `at` has a column for each thread, and `on` says whether the thread takes part.
#ifndef TESTS_ACCESSES_H
#define TESTS_ACCESSES_H

enum { ROWS = 3, WIDE = 8 };

#define EACH_PATTERN(action, ...)                                                                                      \
    action(shifted, y[i][j + 3] += 2 * x[i][j + 1],                                                                    \
           __VA_ARGS__) action(strided, (y[i][2 * j + 1] += x[i][3 * j], y[i][4 * j] += x[i][7 * j + 2]), __VA_ARGS__) \
        action(backwards, y[i][n - j] += 3 * x[i][2 * n - j], __VA_ARGS__)                                             \
            action(stencil,                                                                                            \
                   (y[i][j + 1] += x[i][j] - 2 * x[i][j + 2] + x[(i + 1) % ROWS][j + 1] + 3 * x[i][j + 5],             \
                    y[i][j + 18] += x[i][j + 16], y[i][j + 2] += x[i][j + 40]),                                        \
                   __VA_ARGS__) action(triples,                                                                        \
                                       (y[i][3 * j] += x[i][3 * j + 2], y[i][3 * j + 1] += 2 * x[i][3 * j],            \
                                        y[i][3 * j + 2] += 3 * x[i][3 * j + 1]),                                       \
                                       __VA_ARGS__)                                                                    \
                action(wrapped, y[i][(j + 2) % n] += x[i][j > 0 ? j - 1 : 0] + 2 * x[i][(j + n - 1) % n], __VA_ARGS__) \
                    action(indirect, y[k % ROWS][k] += x[(k + 1) % ROWS][k + j] + x[i][k], __VA_ARGS__) action(        \
                        neighbours,                                                                                    \
                        for (int c = 0; c < 7; c++) y[i][k + c] += x[i][k + c % 3] * (real)c + x[0][k + 9 - c % 2],    \
                        __VA_ARGS__) action(uniform, (y[i][5] += x[i][j] + x[i][7], y[0][1] += x[1][2]), __VA_ARGS__)  \
                        action(looped, for (int c = 0; c < n; c++) y[0][c] += x[1][c + 1] - x[i][c + j], __VA_ARGS__)

#define EACH_REAL(action) EACH_PATTERN(action, float) EACH_PATTERN(action, double)

#endif
