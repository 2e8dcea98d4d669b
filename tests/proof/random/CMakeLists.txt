# proof_random writes, builds and loads its kernels as it runs. They call back into its copy of libweft.
add_executable(proof_random body.c grammar.c judge.c main.c model.c program.c session.c signature.c)
weft_add_kernels(proof_random weigh.wf.c TANGENTS INSTRUCTION_SETS baseline)
target_include_directories(proof_random PRIVATE ../../language)
target_link_libraries(proof_random PRIVATE language_running Weft::check "${WEFT_CMOCKA_LIBRARY}" ${CMAKE_DL_LIBS})
target_link_options(proof_random PRIVATE "LINKER:--whole-archive,$<TARGET_FILE:weft>,--no-whole-archive")
set_target_properties(proof_random PROPERTIES ENABLE_EXPORTS ON)

# Sets `result` to the C for a list of words.
function(as_words result)
  list(JOIN ARGN "\", \"" joined)
  set(${result} "(const char *const[]){\"${joined}\", NULL}" PARENT_SCOPE)
endfunction()

set(sets "")
foreach(set IN LISTS WEFT_RUNNABLE_SETS)
  string(TOUPPER ${set} upper)
  as_words(flags ${WEFT_FLAGS} ${WEFT_FLAGS_${set}} -DWF_WITH_${upper})
  string(APPEND sets "{\"${set}\", ${flags}}, ")
endforeach()
set(libraries -lm)
if(WEFT_SLEEF_LIBRARY)
  list(APPEND libraries "-I${WEFT_SLEEF_INCLUDE_DIR}" "${WEFT_SLEEF_LIBRARY}")
endif()
as_words(libraries ${libraries})
as_words(compiler "${WEFT_CLANG}" -O1)
file(CONFIGURE OUTPUT proof_random.weft/settings.h @ONLY CONTENT [[
#define PRELUDE_FOLDER "@CMAKE_CURRENT_SOURCE_DIR@"
static const instruction_set sets[] = {@sets@};
static const char *const *const kernel_libraries = @libraries@;
static const char *const *const default_compiler = @compiler@;
]])

if(WEFT_SANITIZE)
  weft_register_test(proof_random "proof_random;6;2;60")
else()
  weft_register_test(proof_random "proof_random;0;6;100")
  weft_register_test(proof_random.tangents "proof_random;--tangents;12;1;40;${WEFT_CLANG};-O0")
endif()
set_tests_properties(proof_random PROPERTIES COST 100) # the longest, so it starts first
