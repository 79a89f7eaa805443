# The translator, if libclang is there. Debian keeps each version of it in a folder of its own.
file(GLOB llvm_folders /usr/lib/llvm-*)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_path(CLANG_INCLUDE_DIR clang-c/Index.h PATHS ${llvm_folders} PATH_SUFFIXES include)
find_library(CLANG_LIBRARY clang HINTS ${CLANG_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
file(GLOB clang_resources ${CLANG_INCLUDE_DIR}/../lib*/clang/*/include/stddef.h)
if(NOT CLANG_INCLUDE_DIR OR NOT CLANG_LIBRARY OR NOT clang_resources)
  message(STATUS "verlitz-hls is not built: libclang was not found")
  return()
endif()
list(GET clang_resources 0 clang_resources)
get_filename_component(clang_resources ${clang_resources}/../.. ABSOLUTE)

# The prelude is part of the program, as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS import/prelude.cuh)
file(READ import/prelude.cuh prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT prelude.inc CONTENT "${prelude}\n")

file(GLOB hls_sources CONFIGURE_DEPENDS *.c */*.c ${PROJECT_SOURCE_DIR}/src/cli/hls/*.c)
add_executable(verlitz-hls ${hls_sources})
set_target_properties(verlitz-hls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(verlitz-hls SYSTEM PRIVATE ${CLANG_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(import/source.c PROPERTIES
  COMPILE_DEFINITIONS "HLS_CLANG_RESOURCES=\"${clang_resources}\"")
# Nearly all its time goes to libclang, and the recursive passes take long to optimise.
target_compile_options(verlitz-hls PRIVATE -O1)
target_link_libraries(verlitz-hls PRIVATE vz_settings $<TARGET_FILE:vz> ${CLANG_LIBRARY}) # for src/core
add_dependencies(verlitz-hls vz)
install(TARGETS verlitz-hls COMPONENT hls)
