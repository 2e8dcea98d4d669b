# libweft: arrays, the tape and the CPU device.
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/check/[^/]*$")
add_library(weft STATIC ${sources})
add_library(Weft::weft ALIAS weft)
set_target_properties(weft PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE .)
# A program's own -ffast-math must not reach the search for NaN.
target_compile_options(weft PRIVATE -fno-fast-math -fno-semantic-interposition)
target_link_libraries(weft PRIVATE OpenMP::OpenMP_C m)

add_subdirectory(check)
