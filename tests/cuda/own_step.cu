// A hand-written kernel and its adjoint, for y = x * x.
#include <weft/cuda/abi.h>
#include <weft/cuda/hardware.cuh>
#include <weft/ops.h>

WF_ENTRY(own_square, wf_view x, wf_view y)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < y.extent[0])
        wf_store1_f32(&y, i, wf_load1_f32(&x, i) * wf_load1_f32(&x, i));
}

WF_ENTRY(own_square_adjoint, wf_view x, wf_view y)
{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    float adjoint = 0;
    if (i >= y.extent[0])
        return;
    wf_adj_store1_f32(&y, nullptr, i, &adjoint);
    wf_adj_load1_f32(&x, nullptr, i, 2 * wf_load1_f32(&x, i) * adjoint);
}
