// Loading the driver, and the list of GPUs.
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <weft/cuda.h>

const char *weft_driver_message(const struct driver *driver, CUresult result)
{
    const char *message = NULL;
    driver->GetErrorString(result, &message);
    return message ? message : "unknown error";
}

// The library stays loaded: it has threads of its own.
const char *weft_driver_load(struct driver *driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return "no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)";
    PFN_cuGetProcAddress_v12000 find = (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    const struct {
        const char *name;
        int version;
        void **function;
    } wanted[] = {
#define WANT(name, version) {"cu" #name, version, (void **)&driver->name},
        EACH_DRIVER_FUNCTION(WANT)};
    for (size_t k = 0; k < sizeof wanted / sizeof *wanted; k++)
        if (!find ||
            find(wanted[k].name, wanted[k].function, wanted[k].version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL) ||
            !*wanted[k].function)
            return "the NVIDIA driver is older than CUDA 12";
    CUresult result = driver->Init(0);
    return result ? weft_driver_message(driver, result) : NULL;
}

static int attribute(const struct driver *driver, CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    driver->DeviceGetAttribute(&value, which, device);
    return value;
}

static void describe(const struct driver *driver, CUdevice device, wf_cuda_device *found)
{
    *found =
        (wf_cuda_device){.architecture = 10 * attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                         attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                         .multiprocessors = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                         .has_memory_pools = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
                         .uuid = "GPU"};
    driver->DeviceGetName(found->name, sizeof found->name, device);
    driver->DeviceTotalMem(&found->memory_bytes, device);
    driver->DeviceGetPCIBusId(found->pci_address, sizeof found->pci_address, device);
    CUuuid uuid = {0};
    driver->DeviceGetUuid(&uuid, device);
    for (size_t k = 0, used = 3; k < sizeof uuid.bytes; k++)
        used += (size_t)snprintf(found->uuid + used, sizeof found->uuid - used, "%s%02x",
                                 k % 2 == 0 && k != 2 && k <= 10 ? "-" : "", (unsigned char)uuid.bytes[k]);
}

int wf_cuda_devices(wf_cuda_device *devices, int capacity)
{
    struct driver driver;
    int count = 0;
    if (weft_driver_load(&driver) || driver.DeviceGetCount(&count))
        return 0;
    for (int k = 0; devices && k < count && k < capacity; k++) {
        CUdevice device = 0;
        driver.DeviceGet(&device, k);
        describe(&driver, device, &devices[k]);
    }
    return count;
}
