// Depends on its target's include path, and on a definition each of the target and the folder.
#include "factor.h"
#include <weft/kernel.h>

WF_KERNEL void scale(float *x)
{
    x[wf_tid(0)] *= FACTOR * OF_TARGET * OF_FOLDER;
}
