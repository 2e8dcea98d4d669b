// The little that libweft uses of CUB's BlockScan.
#pragma once

namespace cub
{
template <class T, int threads> struct BlockScan {
    struct TempStorage {
        T values[threads];
    } & room;

    BlockScan(TempStorage &room) : room(room)
    {
    }

    // As in CUB, `all` leaves out the initial value.
    template <class Operation> void ExclusiveScan(T value, T &before, T initial, Operation combine, T &all)
    {
        room.values[threadIdx.x] = value;
        __syncthreads();
        for (int k = 1; threadIdx.x == 0 && k < threads; k++)
            room.values[k] = combine(room.values[k - 1], room.values[k]);
        __syncthreads();
        before = threadIdx.x ? combine(initial, room.values[threadIdx.x - 1]) : initial;
        all = room.values[threads - 1];
    }
};
} // namespace cub
