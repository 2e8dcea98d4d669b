// Prints the instruction sets that this CPU can run, worst first, as a CMake list.
#include <stdio.h>

int main(void)
{
    printf("baseline");
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return 0;
    printf(";avx2");
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw"))
        printf(";avx512");
    return 0;
}
