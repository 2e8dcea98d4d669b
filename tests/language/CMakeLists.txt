# Tests that run weftc, and the compilers, on files that they write.
add_library(language_running STATIC running.c)
target_include_directories(language_running PUBLIC ../support "${WEFT_CMOCKA_INCLUDE_DIR}")
target_compile_definitions(
  language_running PUBLIC _GNU_SOURCE WEFTC="$<TARGET_FILE:weftc>" WEFT_HEADERS="${PROJECT_SOURCE_DIR}/include"
                          WEFT_CLANG="${WEFT_CLANG}" HOST_COMPILER="${CMAKE_C_COMPILER}")
add_dependencies(language_running weftc)
foreach(name refusals files limits)
  weft_add_test(language_${name} SOURCES ${name}.c LIBRARIES language_running)
endforeach()

# Tests that launch kernels. These are large and run briefly, so they are built lightly, and two for one set only.
list(APPEND WEFT_KERNEL_OPTIONS -O0)
list(GET WEFT_RUNNABLE_SETS -1 WEFT_INSTRUCTION_SETS)
add_compile_definitions(_GNU_SOURCE)
weft_add_test(language_programs SOURCES programs.c KERNELS programs.wf.c)
weft_add_test(language_library SOURCES library.c rows.c KERNELS library.wf.c)
weft_add_test(language_features SOURCES features.c KERNELS features.wf.c EACH_ISA)
