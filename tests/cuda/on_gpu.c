// Runs a program with WEFT_DEVICE=cuda, or tells CTest to skip it if there is no GPU.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/cuda.h>

enum { SKIPPED = 77 };

int main(int count, char **arguments)
{
    if (count < 2 || wf_cuda_devices(NULL, 0) == 0) {
        puts("There is no GPU");
        return SKIPPED;
    }
    setenv("WEFT_DEVICE", "cuda", 0);
    execv(arguments[1], arguments + 1);
    perror(arguments[1]);
    return EXIT_FAILURE;
}
