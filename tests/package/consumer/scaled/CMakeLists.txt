# Kernels for targets of another folder: a second call for `fall`, and one file for two targets.
weft_add_kernels(fall scale.wf.c INSTRUCTION_SETS baseline)
weft_add_kernels(slope_kernels scale.wf.c INSTRUCTION_SETS baseline)
