weft_add_test(tools_optimizers SOURCES optimizers.c LIBRARIES runtime_kernels)
weft_add_test(tools_vtk SOURCES vtk.c LIBRARIES runtime_kernels)
