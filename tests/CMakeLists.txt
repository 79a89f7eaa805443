# Unit tests in C, one program a file; tests of whole commands in Python, one CTest entry a file.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(VZ_PYTHON python3 CACHE FILEPATH "A Python with the packages of tests/requirements.txt")

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE vz PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE VZ_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

if(VZ_CUDA) # it brings its own stand-in for CUDA's runtime
  add_library(transport_copy OBJECT ../accel/cuda/transport.c ../accel/cuda/transforms.c
              ../src/core/holds.c ../src/core/memory.c ../src/core/status.c)
  # clang-tidy misreads a va_list in a file that it sees twice.
  set_target_properties(transport_copy PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(transport_copy SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(transport_copy PUBLIC vz_settings)
  add_executable(test_transport gpu/test_transport.c)
  set_source_files_properties(gpu/test_transport.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
  target_link_libraries(test_transport PRIVATE transport_copy PkgConfig::CMOCKA)
  add_test(NAME unit/test_transport COMMAND test_transport)
endif()

file(GLOB command_tests CONFIGURE_DEPENDS */test_*.py)
list(FILTER command_tests EXCLUDE REGEX "/(dft|fpga|install|lammps|makers|plumed|slurm)/[^/]*$") # tiers of their own
if(VZ_SANITIZE) # test_library.py runs it, with the sanitizer loaded into Python
  list(FILTER command_tests EXCLUDE REGEX "test_python")
endif()
foreach(source ${command_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME ${name} COMMAND ${VZ_PYTHON} -m pytest -q ${source})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT
    "VERLITZ=$<TARGET_FILE:verlitz>;VERLITZ_SANITIZED=$<BOOL:${VZ_SANITIZE}>")
endforeach()

add_subdirectory(bench)
add_subdirectory(library)
add_subdirectory(fuzz)
unset(CMAKE_C_VISIBILITY_PRESET) # preloaded modules replace functions of the C library
add_subdirectory(fpga)

# Preloaded by kills.py, so it has no sanitizers.
add_library(kill_in_write MODULE support/kill_in_write.c)
target_compile_definitions(kill_in_write PRIVATE _GNU_SOURCE)
add_library(hide_mumps MODULE support/hide_mumps.c)
target_compile_definitions(hide_mumps PRIVATE _GNU_SOURCE)
