# cmake -S inputs/library -B examples -DCMAKE_PREFIX_PATH=WHERE/VERLITZ/IS && cmake --build examples
cmake_minimum_required(VERSION 3.22)
project(VerlitzExamples C Fortran)
find_package(Verlitz REQUIRED)

foreach(name forces levels device)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Verlitz::verlitz)
endforeach()

add_executable(argon argon.f90)
target_link_libraries(argon PRIVATE Verlitz::fortran)
