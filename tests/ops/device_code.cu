// <weft/ops.h> must compile as CUDA device code.
#include <weft/ops.h>

extern "C" __global__ void use_ops(wf_view floats, wf_view halves, wf_view vectors, wf_view ties)
{
    wf_point point = wf_point_at(floats.extent, threadIdx.x);
    float value = wf_load2_f32(&floats, point.index[0], point.index[1]), adjoint = 0;
    wf_atomic_max2_f32(&floats, 0, 0, value);
    wf_adj_atomic_max2_f32(&floats, nullptr, &ties, 0, 0, value, &adjoint);
    wf_adj_load2_f32(&floats, nullptr, point.index[0], point.index[1], adjoint);
    wf_atomic_add1_f16(&halves, 0, wf_nearest_half(value));
    wf_adj_print_vec3d(wf_atomic_sub1_vec3d(&vectors, 0, wf_vec3d{1, 2, 3}));
}
