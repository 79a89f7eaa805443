# verlitzplugin.so, which gives LAMMPS `pair_style verlitz`; see docs/lammps-plugin.md.
set(VZ_LAMMPS "" CACHE PATH "Build the plugin for the LAMMPS whose pair.h is in this folder")
set(VZ_LAMMPS_MPI "" CACHE PATH "The folder of that LAMMPS's mpi.h. Default: the MPI of Verlitz")
set(VZ_LAMMPS_SIZES SMALLBIG CACHE STRING "That LAMMPS's integer sizes: SMALLBIG or BIGBIG")
if(NOT VZ_LAMMPS)
  return()
endif()
if(NOT EXISTS ${VZ_LAMMPS}/pair.h)
  message(FATAL_ERROR "VZ_LAMMPS: ${VZ_LAMMPS} has no pair.h; name LAMMPS's src or include/lammps")
endif()
if(VZ_LAMMPS_MPI)
  set(lammps_mpi ${VZ_LAMMPS_MPI})
else()
  set(lammps_mpi ${MPI_C_INCLUDE_DIRS})
endif()
enable_language(CXX)

set(here ${CMAKE_CURRENT_LIST_DIR})
add_library(vz_pair_style OBJECT
  ${here}/../pair_style.c ${here}/../call.c ${here}/../keys.c ${here}/left_out.c)
set_target_properties(vz_pair_style PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(vz_pair_style PRIVATE vz_settings)

add_library(verlitzplugin MODULE ${here}/pair_verlitz.cpp ${here}/plugin.cpp
            $<TARGET_OBJECTS:vz_pair_style>)
set_target_properties(verlitzplugin PROPERTIES PREFIX "" CXX_STANDARD 17
                      LINK_DEPENDS ${here}/exports.map)
target_include_directories(verlitzplugin PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(verlitzplugin SYSTEM PRIVATE ${VZ_LAMMPS} ${lammps_mpi})
target_compile_definitions(verlitzplugin PRIVATE
  LAMMPS_${VZ_LAMMPS_SIZES} OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(verlitzplugin PRIVATE -Wall -Wextra $<$<BOOL:${VZ_WERROR}>:-Werror>)

# The archive is named as a file, so its MPI and HDF5 are not linked. LAMMPS's own symbols, and those
# of its MPI, are found when it loads the plugin.
add_dependencies(verlitzplugin vz)
target_link_libraries(verlitzplugin PRIVATE
  $<TARGET_FILE:vz> ZLIB::ZLIB PkgConfig::LIBRARIES OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
target_link_options(verlitzplugin PRIVATE LINKER:--version-script=${here}/exports.map
  LINKER:--as-needed LINKER:-z,nodelete) # OpenMP's threads outlive `plugin unload`

# Files that the plugin needs also hold code that it never runs, which writes files, talks to other
# ranks or uses a device. The functions of these headers therefore lead to vz_left_out(), but for
# those that left_out.c defines.
set(left_out "")
foreach(header mpi/comm.h mpi/halo.h accel/device.h io/output.h io/hdf5/h5_reporter.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX MATCHALL "\n[A-Za-z_][A-Za-z0-9_ *]*[ *]vz_[a-z0-9_]+\\(" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *](vz_[a-z0-9_]+)\\($" "\\1")
  list(APPEND left_out ${declarations})
endforeach()
list(REMOVE_ITEM left_out vz_comm_agree vz_comm_reduce_integer)
foreach(function ${left_out})
  target_link_options(verlitzplugin PRIVATE LINKER:--defsym=${function}=vz_left_out)
endforeach()

install(TARGETS verlitzplugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/verlitz)
