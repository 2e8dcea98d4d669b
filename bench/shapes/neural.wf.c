// A signed distance field as a small dense network: each thread evaluates it at one point, with the same weights.
//
// One launch over the points gives the loss. Gradients: w1, b1, w2, b2 and w3.
#include <weft/kernel.h>

enum { WIDTH = 16 };

WF_KERNEL void neural(const float w1[WIDTH][3], const float b1[WIDTH], const float w2[WIDTH][WIDTH],
                      const float b2[WIDTH], const float w3[WIDTH], const wf_vec3 *x, const float *target, float *loss)
{
    int point = wf_tid(0);
    float hidden[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        hidden[i] = tanhf(b1[i] + w1[i][0] * x[point].x + w1[i][1] * x[point].y + w1[i][2] * x[point].z);

    float distance = 0.0f;
    for (int i = 0; i < WIDTH; i++) {
        float sum = b2[i];
        for (int j = 0; j < WIDTH; j++)
            sum += w2[i][j] * hidden[j];
        distance += w3[i] * tanhf(sum);
    }
    float d = distance - target[point];
    wf_atomic_add(&loss[0], d * d);
}
