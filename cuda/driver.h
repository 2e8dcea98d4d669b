// The functions of the CUDA driver, which is loaded at run time.
#ifndef WEFT_CUDA_DRIVER_H
#define WEFT_CUDA_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

// Each is pinned to the version of CUDA that gave it this signature.
#define EACH_DRIVER_FUNCTION(X)                        \
    X(Init, 2000)                                      \
    X(GetErrorString, 6000)                            \
    X(DeviceGetCount, 2000)                            \
    X(DeviceGet, 2000)                                 \
    X(DeviceGetName, 2000)                             \
    X(DeviceGetAttribute, 2000)                        \
    X(DeviceGetUuid, 11040)                            \
    X(DeviceGetPCIBusId, 4010)                         \
    X(DeviceTotalMem, 3020)                            \
    X(DevicePrimaryCtxRetain, 7000)                    \
    X(DevicePrimaryCtxRelease, 11000)                  \
    X(CtxPushCurrent, 4000)                            \
    X(CtxPopCurrent, 4000)                             \
    X(MemAlloc, 3020)                                  \
    X(MemAllocManaged, 6000)                           \
    X(MemGetInfo, 3020)                                \
    X(MemFree, 3020)                                   \
    X(MemHostAlloc, 2020)                              \
    X(MemFreeHost, 2000)                               \
    X(MemcpyAsync, 4000)                               \
    X(PointerGetAttributes, 7000)                      \
    X(StreamCreate, 2000)                              \
    X(StreamDestroy, 4000)                             \
    X(StreamSynchronize, 2000)                         \
    X(StreamIsCapturing, 10000)                        \
    X(StreamBeginCapture, 10010)                       \
    X(StreamEndCapture, 10000)                         \
    X(ThreadExchangeStreamCaptureMode, 10010)          \
    X(GraphInstantiateWithFlags, 11040)                \
    X(GraphLaunch, 10000)                              \
    X(GraphDestroy, 10000)                             \
    X(GraphExecDestroy, 10000)                         \
    X(ModuleLoadData, 2000)                            \
    X(ModuleUnload, 2000)                              \
    X(ModuleGetFunction, 2000)                         \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(LaunchKernel, 4000)

struct driver {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    EACH_DRIVER_FUNCTION(DECLARE)
#undef DECLARE
};

// Loads and starts the driver. Returns NULL, or why it cannot.
const char *weft_driver_load(struct driver *driver);

const char *weft_driver_message(const struct driver *driver, CUresult result);

#endif
