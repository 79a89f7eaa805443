cmake_minimum_required(VERSION 3.22)
file(STRINGS src/core/version.h version REGEX VZ_VERSION)
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/core/version.h)
project(Verlitz VERSION ${version} LANGUAGES C
        DESCRIPTION "Molecular dynamics and tight-binding levels of nanostructures")

option(VZ_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(VZ_WERROR "Treat warnings as errors" OFF)
option(VZ_TESTS "Build the tests" OFF)
option(VZ_AVX512 "Build the AVX-512 kernels, which take a quarter of the build's time" ON)
option(VZ_MUMPS "Offer method=invert of eig, if MUMPS is there" ON)
option(VZ_FFTW "Offer particle-mesh Ewald and the analyses that need Fourier transforms, if FFTW is there" ON)
option(VZ_HLS "Build verlitz-hls, if libclang is there" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The program and the shared library are linked from the same objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

include(src/packaging/layout.cmake)

set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL) # the second is HDF5 2's name
  message(FATAL_ERROR "Verlitz needs parallel HDF5, but found the serial one")
endif()
find_package(OpenMP REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET yaml-0.1 libxxhash libffi)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
find_library(LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)
find_package(TIFF REQUIRED)
find_library(SPGLIB_LIBRARY symspg REQUIRED)
find_path(SPGLIB_INCLUDE_DIR spglib.h REQUIRED)
find_path(LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# Outside the kernels a·b + c is never fused, so results do not depend on how a loop was vectorised.
add_library(vz_settings INTERFACE)
target_include_directories(vz_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(vz_settings SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR} ${LAPACKE_INCLUDE_DIR})
target_compile_definitions(vz_settings INTERFACE _GNU_SOURCE)
target_compile_options(vz_settings INTERFACE
  -ffp-contract=off -fno-math-errno
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
  -Wdouble-promotion -Wundef -Wvla -Wno-missing-field-initializers
  $<$<BOOL:${VZ_WERROR}>:-Werror>)
target_link_libraries(vz_settings INTERFACE OpenMP::OpenMP_C m)
if(VZ_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(vz_settings INTERFACE ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  target_link_options(vz_settings INTERFACE ${sanitizers})
endif()

# Every folder's C files belong to the library. Those named *_simd.c are the CPU kernels.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c io/*.c mpi/*.c accel/sim/*.c)
file(GLOB device_sources CONFIGURE_DEPENDS accel/*.c)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS src/*_simd.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB binding_sources CONFIGURE_DEPENDS src/bindings/*.c)
list(REMOVE_ITEM sources ${simd_sources} ${cli_sources} ${binding_sources})
list(FILTER sources EXCLUDE REGEX "/src/bindings/lammps/[^/]*$")
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/hls/[^/]*$")

add_library(vz STATIC ${sources} ${device_sources})
target_link_libraries(vz PUBLIC vz_settings
                         PRIVATE MPI::MPI_C HDF5::HDF5 ZLIB::ZLIB PkgConfig::LIBRARIES)

# Gives `source` the path of a library that it loads on first use; see src/core/library.h. The path
# ends in the soname, since the name that the linker knows comes only with a development package.
function(vz_load_later source macro library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${library} must be a shared library")
  endif()
  cmake_path(REPLACE_FILENAME library ${CMAKE_MATCH_1})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS "${macro}=\"${library}\"")
endfunction()
vz_load_later(src/linalg/lapack.c VZ_OPENBLAS_LIBRARY ${OPENBLAS_LIBRARY})
vz_load_later(src/linalg/lapack.c VZ_LAPACKE_LIBRARY ${LAPACKE_LIBRARY})
vz_load_later(io/tiff.c VZ_TIFF_LIBRARY ${TIFF_LIBRARY_RELEASE})
target_include_directories(vz SYSTEM PRIVATE ${TIFF_INCLUDE_DIRS})
target_link_libraries(vz PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(vz SYSTEM PRIVATE ${SPGLIB_INCLUDE_DIR})
target_link_libraries(vz PRIVATE ${SPGLIB_LIBRARY})

# One rank uses MUMPS's sequential library, and several its parallel one. Either may be missing.
find_path(MUMPS_INCLUDE_DIR dmumps_c.h PATH_SUFFIXES mumps MUMPS)
find_library(MUMPS_SEQUENTIAL NAMES libdmumps_seq.so)
find_library(MUMPS_PARALLEL NAMES libdmumps.so)
foreach(kind SEQUENTIAL PARALLEL)
  if(VZ_MUMPS AND MUMPS_INCLUDE_DIR AND MUMPS_${kind})
    vz_load_later(src/linalg/ldlt.c VZ_MUMPS_${kind} ${MUMPS_${kind}})
    set_property(SOURCE src/linalg/ldlt.c APPEND PROPERTY COMPILE_DEFINITIONS VZ_MUMPS)
    set_property(SOURCE src/linalg/ldlt.c PROPERTY INCLUDE_DIRECTORIES ${MUMPS_INCLUDE_DIR})
  endif()
endforeach()

find_path(FFTW_INCLUDE_DIR fftw3.h)
find_library(FFTW_LIBRARY NAMES libfftw3.so)
find_library(FFTWF_LIBRARY NAMES libfftw3f.so)
if(VZ_FFTW AND FFTW_INCLUDE_DIR AND FFTW_LIBRARY)
  foreach(source src/linalg/fourier.c src/linalg/mesh_transforms.c)
    vz_load_later(${source} VZ_FFTW_LIBRARY ${FFTW_LIBRARY})
    set_property(SOURCE ${source} PROPERTY INCLUDE_DIRECTORIES ${FFTW_INCLUDE_DIR})
  endforeach()
  if(FFTWF_LIBRARY)
    vz_load_later(src/linalg/mesh_transforms.c VZ_FFTWF_LIBRARY ${FFTWF_LIBRARY})
  endif()
endif()

# Compiles the kernels for one instruction set, in both precisions; see src/core/simd.h.
function(vz_add_kernels simd)
  foreach(precision mixed double)
    set(target vz_${simd}_${precision})
    add_library(${target} OBJECT ${simd_sources} src/core/version.h)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
    if(NOT target MATCHES "avx2_mixed|baseline_double") # two builds are enough for clang-tidy
      set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    target_link_libraries(${target} PRIVATE vz_settings vz_kernel_settings)
    target_compile_options(${target} PRIVATE ${ARGN})
    target_compile_definitions(${target} PRIVATE
      VZ_SIMD_BUILD=${simd}_${precision} VZ_SIMD_DOUBLE=$<STREQUAL:${precision},double>)
    target_sources(vz PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

add_library(vz_kernel_settings INTERFACE)
target_compile_options(vz_kernel_settings INTERFACE
  -ffp-contract=fast $<$<C_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
if(CMAKE_C_COMPILER_ID STREQUAL GNU) # these kernels are written in the order that spills least
  set_source_files_properties(src/hamiltonian/dot/dot_simd.c src/suite/stencils/heat_simd.c PROPERTIES
    COMPILE_OPTIONS "-fno-tree-ter;-fno-schedule-insns2")
endif()
# These must round alike in every copy of a loop.
set_source_files_properties(src/potential/lj/cluster_lj_simd.c src/potential/eam/cluster_eam_simd.c
  src/potential/lj/cluster_ions_simd.c src/potential/spline/cluster_spline_simd.c
  src/potential/equivariant/dense_simd.c src/system/host/verlet_simd.c
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  vz_add_kernels(baseline -march=x86-64) # whatever a site's or Spack's flags say
  vz_add_kernels(avx2 -march=x86-64-v3)
  if(VZ_AVX512)
    vz_add_kernels(avx512 -march=x86-64-v4)
  else()
    target_compile_definitions(vz_settings INTERFACE VZ_WITHOUT_AVX512)
  endif()
else()
  vz_add_kernels(baseline)
endif()

if(VZ_HLS)
  add_subdirectory(accel/hls)
endif()
include(accel/devices.cmake)
include(inputs/models/embed.cmake)

add_executable(verlitz ${cli_sources})
target_link_libraries(verlitz PRIVATE vz)
include(src/packaging/install.cmake)

include(src/bindings/bindings.cmake)
include(src/bindings/lammps/lammps.cmake)

if(VZ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
