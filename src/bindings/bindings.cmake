# libverlitz with its header, Fortran module and Python package; see docs/library.md.
include(CMakePackageConfigHelpers)
set(VZ_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python package is installed")

set(here ${CMAKE_CURRENT_LIST_DIR})

add_custom_command(OUTPUT signatures.c VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=signatures.c -P ${here}/signatures.cmake
  DEPENDS ${device_kernels} ${here}/signatures.cmake)
add_library(verlitz_shared SHARED ${binding_sources} ${PROJECT_BINARY_DIR}/signatures.c)
add_library(Verlitz::verlitz ALIAS verlitz_shared)
set_target_properties(verlitz_shared PROPERTIES
  OUTPUT_NAME verlitz EXPORT_NAME verlitz SOVERSION 0
  PUBLIC_HEADER ${here}/verlitz.h INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS ${here}/exports.map)
target_include_directories(verlitz_shared INTERFACE
  $<BUILD_INTERFACE:${here}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(verlitz_shared PRIVATE vz)
target_link_options(verlitz_shared PRIVATE LINKER:--version-script=${here}/exports.map)

install(TARGETS verlitz_shared EXPORT Verlitz)
install(FILES ${here}/verlitz.f90 TYPE INCLUDE) # as source, since a .mod file suits one compiler

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Verlitz)
configure_package_config_file(${here}/VerlitzConfig.cmake.in package/VerlitzConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(package/VerlitzConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT Verlitz NAMESPACE Verlitz:: FILE VerlitzTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/package/VerlitzConfig.cmake
              ${PROJECT_BINARY_DIR}/package/VerlitzConfigVersion.cmake DESTINATION ${package_dir})

# Paths are relative, so that an installation can be moved.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${here}/verlitz.pc.in package/verlitz.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/verlitz.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The Python package's file `library-path` leads from its folder to the library.
set(package ${here}/python/verlitz)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${package} ${package}/*.py ${package}/py.typed)
cmake_path(ABSOLUTE_PATH VZ_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE python_dir)
file(RELATIVE_PATH to_library ${python_dir}/verlitz ${CMAKE_INSTALL_FULL_LIBDIR}/libverlitz.so.0)
file(WRITE ${PROJECT_BINARY_DIR}/package/library-path ${to_library})
install(FILES ${PROJECT_BINARY_DIR}/package/library-path DESTINATION ${VZ_PYTHON_DIR}/verlitz)
# Likewise `program-path`. It is empty in a wheel, since only pip knows where the program goes.
if(SKBUILD)
  set(to_program "")
else()
  file(RELATIVE_PATH to_program ${python_dir}/verlitz ${CMAKE_INSTALL_FULL_BINDIR}/verlitz)
endif()
file(WRITE ${PROJECT_BINARY_DIR}/package/program-path "${to_program}")
install(FILES ${PROJECT_BINARY_DIR}/package/program-path DESTINATION ${VZ_PYTHON_DIR}/verlitz)

# With PYTHONPATH=build/python it runs from the checkout.
file(WRITE ${PROJECT_BINARY_DIR}/python/verlitz/library-path ../../libverlitz.so.0)
file(WRITE ${PROJECT_BINARY_DIR}/python/verlitz/program-path ../../verlitz)
foreach(file ${python_files})
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${package}/${file} DESTINATION ${VZ_PYTHON_DIR}/verlitz/${folder})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/verlitz/${folder})
  file(CREATE_LINK ${package}/${file} ${PROJECT_BINARY_DIR}/python/verlitz/${file} SYMBOLIC)
endforeach()
