# The stand-ins for an XDMA board and for XRT's kernel driver.
add_library(fabric OBJECT fabric.c)
target_link_libraries(fabric PUBLIC vz_settings PkgConfig::LIBRARIES ${CMAKE_DL_LIBS})

add_executable(xdma_board xdma_board.c)
target_link_libraries(xdma_board PRIVATE fabric)

# Other versions of XRT send the driver other requests.
if(TARGET vz_xrt_headers AND EXISTS ${XRT_INCLUDE_DIR}/version.h)
  file(STRINGS ${XRT_INCLUDE_DIR}/version.h xrt_is_known REGEX "xrt_build_version.*\"2\\.13\\.")
endif()
if(xrt_is_known)
  add_library(xocl MODULE xocl.c xocl_hooks.c)
  target_link_libraries(xocl PRIVATE fabric vz_xrt_headers)
endif()

add_executable(exercise exercise.c)
target_link_libraries(exercise PRIVATE vz)
