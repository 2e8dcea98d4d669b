# libweft: arrays, the tape and the CPU device.
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(check|mpi|cpu/loops)/[^/]*$")
find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(WEFT_DLPACK_INCLUDE_DIR)
  set_property(SOURCE io/dlpack.c APPEND PROPERTY INCLUDE_DIRECTORIES "${WEFT_DLPACK_INCLUDE_DIR}")
else()
  message(STATUS "DLPack's header was not found, so <weft/dlpack.h> is left out")
  list(FILTER sources EXCLUDE REGEX "/io/dlpack\\.c$")
endif()
add_library(weft STATIC ${sources})
add_library(Weft::weft ALIAS weft)
set_target_properties(weft PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Its interpreter shares only the IR's enums and the table of primitives with the compiler.
target_include_directories(weft PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE . ../adjoint)
# A program's own -ffast-math must not reach the search for NaN.
target_compile_options(weft PRIVATE -fno-fast-math -fno-semantic-interposition)
target_link_libraries(weft PRIVATE OpenMP::OpenMP_C m)

# The inner loops are compiled for every instruction set, and optimised whatever the build type.
foreach(set IN LISTS WEFT_BUILDABLE_SETS)
  add_library(weft_loops_${set} OBJECT cpu/loops/table.c)
  set_target_properties(weft_loops_${set} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(weft_loops_${set} PRIVATE "${PROJECT_SOURCE_DIR}/include" .)
  target_compile_options(weft_loops_${set} PRIVATE ${WEFT_FLAGS} ${WEFT_FLAGS_${set}} -DLOOPS=weft_loops_${set}
                                                   -O3 ${WEFT_KERNEL_OPTIONS})
  target_sources(weft PRIVATE $<TARGET_OBJECTS:weft_loops_${set}>)
endforeach()

# The report's page, with its style and its script, becomes a list of bytes for report/html.c to include.
foreach(part html css js)
  file(READ report/page.${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.${part})
endforeach()
string(CONFIGURE "${html}" page @ONLY)
string(HEX "${page}" page)
string(REGEX REPLACE ".." "0x\\0," page "${page}")
file(CONFIGURE OUTPUT report.weft/page.h CONTENT "static const unsigned char page[] = {@page@0};\n" @ONLY)
set_property(SOURCE report/html.c APPEND PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/report.weft")

add_subdirectory(check)
add_subdirectory(mpi)
