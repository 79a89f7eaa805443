# The device kernels, in both precisions: as C for the sim transport, and by nvcc if there is one.
# They register themselves, so they are linked as objects and not from the library.
file(GLOB_RECURSE device_kernels CONFIGURE_DEPENDS accel/kernels/*.cu)

if(NOT DEFINED VZ_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
string(COMPARE NOTEQUAL "${CMAKE_CUDA_COMPILER}" NOTFOUND has_nvcc)
option(VZ_CUDA "Build the cuda transport" ${has_nvcc})

function(vz_add_device_kernels transport)
  foreach(precision mixed double)
    set(target vz_${transport}_${precision})
    add_library(${target} OBJECT ${ARGN})
    target_link_libraries(${target} PRIVATE vz_${transport}_settings)
    target_compile_definitions(${target} PRIVATE
      VZ_DEVICE_CODE VZ_SIMD_DOUBLE=$<STREQUAL:${precision},double>)
    target_link_libraries(vz INTERFACE $<TARGET_OBJECTS:${target}>)
    add_dependencies(vz ${target})
  endforeach()
endfunction()

# A source file has one language, so the C builds go through files that include it.
foreach(kernel ${device_kernels})
  get_filename_component(name ${kernel} NAME_WE)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${kernel})
  file(CONFIGURE OUTPUT sim/${name}.c
       CONTENT "#include \"accel/sim/cuda_c.h\"\n#include \"${path}\"\n")
  list(APPEND sim_kernels ${PROJECT_BINARY_DIR}/sim/${name}.c)
endforeach()
add_library(vz_sim_settings INTERFACE)
target_link_libraries(vz_sim_settings INTERFACE vz_settings)
target_compile_options(vz_sim_settings INTERFACE $<$<NOT:$<BOOL:${VZ_SANITIZE}>>:-O2>)
vz_add_device_kernels(sim ${sim_kernels})

if(VZ_CUDA)
  # Machine code serves later cards of its major version, and the driver compiles the PTX of 90 for
  # the newest. sm_80 is assembled from the PTX of 75, which spares nvcc's slowest stage a third run.
  set(default_cards "75-real;90")
  set(CMAKE_CUDA_ARCHITECTURES "${default_cards}" CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  add_library(vz_cuda_settings INTERFACE)
  target_include_directories(vz_cuda_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(vz_cuda_settings SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
  target_compile_options(vz_cuda_settings INTERFACE -lineinfo
    $<$<BOOL:${VZ_WERROR}>:--Werror=all-warnings -Xptxas=--warn-on-spills,--warning-as-error>)
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL default_cards)
    target_compile_options(vz_cuda_settings INTERFACE --generate-code=arch=compute_75,code=sm_80)
  endif()
  # These kernels get no automatic fused multiply-adds. The first two must round alike in every copy
  # of a loop; see central_forces.h. Which of the others moves an atom depends on the ranks and on
  # the batches of steps, and memory limits their speed. tests/bench/sass/program.py reads this list.
  set(unfused_kernels
    accel/kernels/gpu/potentials/classical/lj_threads.cu
    accel/kernels/gpu/potentials/classical/eam_threads.cu
    accel/kernels/gpu/engine/steps.cu
    accel/kernels/md/moves.cu)
  set_source_files_properties(${unfused_kernels} PROPERTIES COMPILE_OPTIONS --fmad=false)
  vz_add_device_kernels(cuda ${device_kernels})
  target_sources(vz PRIVATE accel/cuda/transport.c accel/cuda/transforms.c)
  if(CUDA_cufft_LIBRARY)
    vz_load_later(accel/cuda/transforms.c VZ_CUFFT_LIBRARY ${CUDA_cufft_LIBRARY})
  endif()
  # nvcc's stubs need little of the C++ library. Linked statically, it leaves the process free to load
  # the newer one of a PLUMED from conda.
  find_library(VZ_CXX_LIBRARY NAMES libstdc++.a stdc++ HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES}
               ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
  target_link_libraries(vz PRIVATE CUDA::cudart_static ${VZ_CXX_LIBRARY})
  set_property(SOURCE accel/open.c APPEND PROPERTY COMPILE_DEFINITIONS VZ_WITH_CUDA)
endif()

include(accel/fpga/fpga.cmake)
