# What `cmake --install` puts in place. Nothing in it names the prefix, so the installed folder can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# libweft needs the OpenMP runtime of the compiler that built it, whichever compiler links it later. Every compiler
# finds GCC's by name.
set(dependencies -lm -ldl)
foreach(name IN LISTS OpenMP_C_LIB_NAMES)
  if(name MATCHES "^(gomp|pthread)$")
    list(APPEND dependencies -l${name})
  else()
    list(APPEND dependencies "${OpenMP_${name}_LIBRARY}")
  endif()
endforeach()
get_target_property(built_with weft INTERFACE_LINK_LIBRARIES)
set_target_properties(weft PROPERTIES INTERFACE_LINK_LIBRARIES
                                      "$<BUILD_INTERFACE:${built_with}>;$<INSTALL_INTERFACE:${dependencies}>")

add_custom_target(weft_installables) # builds all that is installed, and no more
foreach(target weft weftc weft_check weft_mpi)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT WeftTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    add_dependencies(weft_installables ${target})
  endif()
endforeach()
install(DIRECTORY include/weft TYPE INCLUDE)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Weft")
install(EXPORT WeftTargets NAMESPACE Weft:: DESTINATION "${package_dir}")
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/WeftConfigVersion.cmake" DESTINATION "${package_dir}")
install(DIRECTORY cmake/ DESTINATION "${package_dir}" FILES_MATCHING PATTERN "Weft*.cmake" PATTERN "*.c")

file(RELATIVE_PATH libdir_to_includedir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH libdir_to_bindir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
set(flags_of_sets "")
foreach(set IN LISTS WEFT_BUILDABLE_SETS)
  string(JOIN " " flags ${WEFT_FLAGS} ${WEFT_FLAGS_${set}})
  string(APPEND flags_of_sets "${set}=${flags}\n")
endforeach()
list(JOIN dependencies " " dependencies)
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weft.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
