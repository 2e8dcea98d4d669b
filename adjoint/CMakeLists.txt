# weftc, the kernel compiler. It needs libclang, and the clang program of the same installation to preprocess with.
file(GLOB llvm_roots /usr/lib/llvm-* /usr/lib64/llvm* /usr/lib/llvm/*)
list(SORT llvm_roots COMPARE NATURAL ORDER DESCENDING)
find_path(WEFT_LLVM_ROOT include/clang-c/Index.h HINTS ${llvm_roots}
          PATHS /usr /usr/local /opt/homebrew/opt/llvm /usr/local/opt/llvm NO_CMAKE_FIND_ROOT_PATH REQUIRED
          DOC "The folder that holds libclang 17 or later, and clang")
find_library(WEFT_LIBCLANG clang PATHS ${WEFT_LLVM_ROOT}/lib ${WEFT_LLVM_ROOT}/lib64 NO_DEFAULT_PATH REQUIRED)
find_program(WEFT_CLANG clang PATHS ${WEFT_LLVM_ROOT}/bin NO_DEFAULT_PATH REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(weftc ${sources})
add_executable(Weft::weftc ALIAS weftc)
target_include_directories(weftc PRIVATE . ../include)
target_include_directories(weftc SYSTEM PRIVATE ${WEFT_LLVM_ROOT}/include)
include(GNUInstallDirs)
file(RELATIVE_PATH headers "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
target_compile_definitions(weftc PRIVATE _GNU_SOURCE WEFT_CLANG="${WEFT_CLANG}" WEFT_VERSION="${Weft_VERSION}"
                                         WEFT_HEADERS_FROM_PROGRAM="${headers}")
target_compile_options(weftc PRIVATE -ffp-contract=off -fno-fast-math)
find_package(Threads REQUIRED)
target_link_libraries(weftc PRIVATE ${WEFT_LIBCLANG} m Threads::Threads)
set_target_properties(weftc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
