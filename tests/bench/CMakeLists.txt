# The programs with which the GPU bundle times a dot's product.
add_executable(time_lanczos lanczos.c)
target_link_libraries(time_lanczos PRIVATE vz)
if(TARGET CUDA::cusparse)
  add_executable(time_cusparse cusparse.c)
  target_link_libraries(time_cusparse PRIVATE vz CUDA::cusparse CUDA::cudart_static)
endif()

add_executable(time_files files.c)
target_link_libraries(time_files PRIVATE vz)
