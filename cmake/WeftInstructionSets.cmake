# The instruction sets that kernels can be compiled for, and which of them are by default. The variables are cached,
# so that every folder of a project sees them.
include_guard(GLOBAL)

set(WEFT_KNOWN_SETS baseline avx2 avx512 CACHE INTERNAL "Every instruction set, worst first")
set(WEFT_FLAGS_baseline -DWF_FOR_BASELINE CACHE INTERNAL "")
set(WEFT_FLAGS_avx2 -DWF_FOR_AVX2 -mavx2 -mfma -mf16c -mbmi2 CACHE INTERNAL "")
set(WEFT_FLAGS_avx512 -DWF_FOR_AVX512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c -mbmi2 CACHE INTERNAL "")

# An adjoint relies on recomputing the forward values bit for bit, whatever the rest of the program is compiled with.
set(WEFT_FLAGS -std=gnu11 -O2 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing
    CACHE INTERNAL "For all generated code")

# WEFT_BUILDABLE_SETS are those of the target processor's family; WEFT_RUNNABLE_SETS are those of this machine.
function(_weft_detect_instruction_sets)
  set(buildable baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(buildable ${WEFT_KNOWN_SETS})
  endif()

  set(runnable ${buildable})
  if(avx2 IN_LIST buildable AND NOT CMAKE_CROSSCOMPILING)
    try_run(WEFT_PROBE_STATUS WEFT_PROBE_BUILT "${CMAKE_CURRENT_BINARY_DIR}"
            "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/supported_instruction_sets.c"
            COMPILE_OUTPUT_VARIABLE log RUN_OUTPUT_VARIABLE runnable)
    if(NOT WEFT_PROBE_BUILT OR NOT WEFT_PROBE_STATUS EQUAL 0)
      message(FATAL_ERROR "Weft could not find out this machine's instruction sets:\n${log}\n${runnable}")
    endif()
  endif()
  set(WEFT_BUILDABLE_SETS ${buildable} CACHE INTERNAL "")
  set(WEFT_RUNNABLE_SETS ${runnable} CACHE INTERNAL "")

  # A cross build cannot know which CPU it will meet, so it takes them all.
  set(default ${runnable})
  if(NOT CMAKE_CROSSCOMPILING)
    list(GET runnable 0 -1 default)
    list(REMOVE_DUPLICATES default)
  endif()
  set(WEFT_INSTRUCTION_SETS ${default} CACHE STRING "What kernels are compiled for: any of baseline, avx2 and avx512")
endfunction()

if(NOT DEFINED CACHE{WEFT_RUNNABLE_SETS} OR NOT DEFINED WEFT_INSTRUCTION_SETS)
  _weft_detect_instruction_sets()
endif()
