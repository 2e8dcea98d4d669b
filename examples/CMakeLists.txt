find_package(PNG REQUIRED)

add_library(canvas STATIC canvas.c)
target_include_directories(canvas PUBLIC .)
target_link_libraries(canvas PRIVATE PNG::PNG m)

add_executable(cloth_throw cloth_throw/main.c cloth_throw/picture.c)
target_link_libraries(cloth_throw PRIVATE canvas)
weft_add_kernels(cloth_throw cloth_throw/cloth.wf.c)
