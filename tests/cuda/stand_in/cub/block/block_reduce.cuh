// The little that libweft uses of CUB's BlockReduce.
#pragma once

#include "block_scan.cuh"

namespace cub
{
template <class T, int threads> struct BlockReduce : BlockScan<T, threads> {
    using BlockScan<T, threads>::BlockScan;

    // As in CUB, only the first thread gets the result.
    template <class Operation> T Reduce(T value, Operation combine)
    {
        T before, all;
        this->ExclusiveScan(value, before, value, combine, all);
        return threadIdx.x == 0 ? all : value;
    }
};
} // namespace cub
