# weft_add_kernels(target file.wf.c... [TANGENTS] [INSTRUCTION_SETS baseline avx2 avx512])
#
# Runs weftc on each file with the target's include folders and definitions, adds what it writes to the target, and
# links Weft::weft. The target and whatever links it can then include "file.wf.h". TANGENTS also builds what wf_jvp and
# wf_hvp need.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/WeftInstructionSets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/WeftCuda.cmake")

# Sets `result` to those of the sets asked for that the target processor has.
function(_weft_choose_sets result)
  set(sets "")
  foreach(set IN LISTS ARGN)
    if(NOT set IN_LIST WEFT_KNOWN_SETS)
      list(JOIN WEFT_KNOWN_SETS ", " known)
      message(FATAL_ERROR "weft_add_kernels: unknown instruction set \"${set}\"; choose from ${known}")
    elseif(set IN_LIST WEFT_BUILDABLE_SETS AND NOT set IN_LIST sets)
      list(APPEND sets ${set})
    endif()
  endforeach()
  if(NOT sets)
    set(sets baseline)
  endif()
  set(${result} ${sets} PARENT_SCOPE)
endfunction()

# Runs weftc for one file, with any further arguments. It has a target of its own because a custom command serves only
# the folder that declares it.
function(_weft_generate target source stem)
  set(includes "$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>>")
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,INCLUDE,.>")
  set(outputs "${stem}.h" "${stem}.host.c" "${stem}.cpu.c" "${stem}.cu")
  cmake_path(GET stem PARENT_PATH folder)
  cmake_path(GET source FILENAME name)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND Weft::weftc ${ARGN} "-I;$<JOIN:${includes},;-I;>"
            "$<$<NOT:$<STREQUAL:${definitions},>>:-D;$<JOIN:${definitions},;-D;>>"
            --depfile "${stem}.d" -o "${folder}" "${source}"
    DEPENDS Weft::weftc "${source}"
    DEPFILE "${stem}.d"
    COMMENT "Translating kernels ${name} for ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)

  if(WEFT_CUDA AND WEFT_NVCC)
    _weft_add_image(${target} "${stem}.cu" "${stem}.image.h")
    list(APPEND outputs "${stem}.image.h")
  endif()

  string(MD5 digest "${stem}")
  string(SUBSTRING ${digest} 0 8 digest)
  add_custom_target(${target}_weftc_${digest} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_weftc_${digest})
  set_source_files_properties(${outputs} TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
endfunction()

# Adds a generated C file to the target. These options come after the target's own, and so win.
function(_weft_compile target file)
  set(options ${WEFT_FLAGS} $<$<CONFIG:Debug>:-O0>)
  if(NOT CMAKE_PROJECT_NAME STREQUAL "Weft")
    list(APPEND options -w) # a project's own warnings are about the code that it wrote
  endif()
  list(APPEND options ${ARGN} ${WEFT_KERNEL_OPTIONS})
  target_sources(${target} PRIVATE "${file}")
  set_source_files_properties(
    "${file}" TARGET_DIRECTORY ${target}
    PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS TRUE SKIP_UNITY_BUILD_INCLUSION TRUE)
endfunction()

function(_weft_add_kernel_file target file folder sets)
  cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE source)
  cmake_path(GET source FILENAME name)
  if(NOT name MATCHES "^(.+\\.wf)\\.c$")
    message(FATAL_ERROR "weft_add_kernels: the name of a kernel file ends in .wf.c, unlike \"${file}\"")
  endif()
  set(base "${CMAKE_MATCH_1}")
  set(stem "${folder}/${base}")

  get_property(earlier TARGET ${target} PROPERTY "WEFT_SOURCE_${name}")
  if(earlier)
    message(FATAL_ERROR "weft_add_kernels: ${target} already gets ${base}.h from ${earlier}, so it cannot take ${source}")
  endif()
  set_property(TARGET ${target} PROPERTY "WEFT_SOURCE_${name}" "${source}")

  _weft_generate(${target} "${source}" "${stem}" ${ARGN})
  set(linked "")
  if(WEFT_CUDA AND WEFT_NVCC)
    set(linked -DWF_WITH_CUDA)
  endif()
  foreach(set IN LISTS sets)
    string(TOUPPER ${set} upper)
    list(APPEND linked -DWF_WITH_${upper})
    # CMake compiles a file once for a target, so each set gets a file of its own.
    file(CONFIGURE OUTPUT "${stem}.${set}.c" CONTENT "#include \"@base@.cpu.c\"\n" @ONLY)
    _weft_compile(${target} "${stem}.${set}.c" ${WEFT_FLAGS_${set}})
  endforeach()
  _weft_compile(${target} "${stem}.host.c" ${linked})
endfunction()

# Properties in place of target_link_libraries, whose plain and keyword forms cannot be mixed on one target.
function(_weft_link target library)
  foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    get_property(present TARGET ${target} PROPERTY ${property})
    if(NOT library IN_LIST present)
      set_property(TARGET ${target} APPEND PROPERTY ${property} "${library}")
    endif()
  endforeach()
endfunction()

function(_weft_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 given TANGENTS "" INSTRUCTION_SETS)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "weft_add_kernels: \"${target}\" is not a target; call add_executable or add_library first")
  elseif(NOT given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_add_kernels: no kernel file was given for ${target}")
  elseif(NOT given_INSTRUCTION_SETS)
    set(given_INSTRUCTION_SETS ${WEFT_INSTRUCTION_SETS})
  endif()
  _weft_choose_sets(sets ${given_INSTRUCTION_SETS})

  set(options "")
  if(given_TANGENTS)
    set(options --tangents)
  endif()

  get_target_property(binary_dir ${target} BINARY_DIR)
  set(folder "${binary_dir}/${target}.weft")
  foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
    _weft_add_kernel_file(${target} "${file}" "${folder}" "${sets}" ${options})
  endforeach()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")

  _weft_link(${target} Weft::weft)
  if(NOT sets STREQUAL "baseline")
    find_library(WEFT_SLEEF_LIBRARY sleef REQUIRED)
    find_path(WEFT_SLEEF_INCLUDE_DIR sleef.h REQUIRED)
    target_include_directories(${target} PRIVATE "${WEFT_SLEEF_INCLUDE_DIR}")
    _weft_link(${target} "${WEFT_SLEEF_LIBRARY}")
  endif()
  _weft_link(${target} m)
endfunction()

# A macro, because a C++ project must enable C in its own scope.
macro(weft_add_kernels)
  if(NOT CMAKE_C_COMPILER_LOADED)
    enable_language(C)
  endif()
  _weft_add_kernels(${ARGV})
endmacro()
