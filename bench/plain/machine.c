// Loops that run at the limits of the machine, on all threads. Each returns how much it did.
#include <omp.h>
#include <stddef.h>

#ifdef __AVX512F__
typedef float widest __attribute__((vector_size(64)));
#else
typedef float widest __attribute__((vector_size(32)));
#endif

// Bytes read and written.
double stream(float *data, size_t count, int passes)
{
#pragma omp parallel
    for (int pass = 0; pass < passes; pass++) {
#pragma omp for simd schedule(static) nowait
        for (size_t k = 0; k < count; k++)
            data[k] += 1;
    }
    return 2.0 * sizeof(float) * (double)count * passes;
}

// Operations on floats. There are enough independent chains to hide the latency, and few enough to stay in registers.
double multiply_add(int rounds)
{
    enum { CHAINS = 12, LANES = sizeof(widest) / sizeof(float) };
#pragma omp parallel
    {
        volatile widest opaque = {0};
        widest chains[CHAINS];
        for (int k = 0; k < CHAINS; k++)
            chains[k] = opaque;
        for (int round = 0; round < rounds; round++)
            for (int k = 0; k < CHAINS; k++)
                chains[k] = chains[k] * 0.9f + 0.1f;
        for (int k = 0; k < CHAINS; k++)
            opaque = chains[k];
    }
    return 2.0 * CHAINS * LANES * rounds * omp_get_max_threads();
}
