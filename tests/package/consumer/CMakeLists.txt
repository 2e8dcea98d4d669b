# A project that uses Weft. LANGUAGE is C or CXX. With WEFT_URL it fetches Weft; otherwise it finds it installed.
cmake_minimum_required(VERSION 3.21)
project(Consumer LANGUAGES ${LANGUAGE})

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(Weft GIT_REPOSITORY "${WEFT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(Weft)
else()
  find_package(Weft 0.1 REQUIRED)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
add_compile_definitions(OF_FOLDER=2)
set_source_files_properties(fall.c scaled/slope.c PROPERTIES LANGUAGE ${LANGUAGE})

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE settings)
target_compile_definitions(settings INTERFACE OF_TARGET=5)

add_executable(fall fall.c)
target_link_libraries(fall settings)
weft_add_kernels(fall fall.wf.c)

add_library(slope_kernels SHARED)
target_link_libraries(slope_kernels PRIVATE settings)
add_executable(slope scaled/slope.c)
target_link_libraries(slope PRIVATE slope_kernels Weft::check)
add_subdirectory(scaled)
