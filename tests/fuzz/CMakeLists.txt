# The harness needs Clang and VZ_SANITIZE. Other builds only compile it, for the linters.
if(NOT TARGET vz_xrt_headers)
  return()
endif()
add_library(fuzz_harness OBJECT harness.c hdf5_script.c)
target_link_libraries(fuzz_harness PUBLIC vz_settings vz_xrt_headers PkgConfig::LIBRARIES)
if(NOT (VZ_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL Clang))
  return()
endif()

file(GLOB_RECURSE parsers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/io/*.c)
list(FILTER parsers EXCLUDE REGEX "cube|plot|scratch|svg|trajectory_write")
foreach(name atoms cell elements holds huge_pages library memory node number options random sort
  status timer)
  list(APPEND parsers src/core/${name}.c)
endforeach()
list(APPEND parsers accel/fpga/design.c accel/xrt/xclbin.c mpi/comm.c mpi/exchange.c
  mpi/halo.c mpi/teams.c mpi/watch.c src/system/precision/narrow.c
  src/potential/parameters.c src/potential/term.c src/structure/composition.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)

add_executable(fuzz ${parsers})
target_link_libraries(fuzz PRIVATE fuzz_harness MPI::MPI_C HDF5::HDF5 ZLIB::ZLIB ${SPGLIB_LIBRARY}
  ${CMAKE_DL_LIBS})
target_include_directories(fuzz SYSTEM PRIVATE ${TIFF_INCLUDE_DIRS} ${SPGLIB_INCLUDE_DIR})
# Clang takes a variable that only has a clean-up for unused.
target_compile_options(fuzz PRIVATE -fsanitize=fuzzer-no-link)
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS -Wno-unused-variable)
# Small blocks let small inputs reach the code at their edges.
target_compile_definitions(fuzz PRIVATE VZ_TEXT_BLOCK=512 VZ_TIFF_LIBRARY="${TIFF_LIBRARY_RELEASE}")
target_link_options(fuzz PRIVATE -fsanitize=fuzzer -Wl,--wrap=sysconf -Wl,--wrap=fsync)
