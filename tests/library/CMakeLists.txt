# Programs that use the shared library as a caller would. test_library.py runs them.
foreach(source ../../inputs/library/forces.c ../../inputs/library/levels.c
               ../../inputs/library/device.c manners.c pair_style.c memory.c ranks.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(library_${name} ${source})
  target_link_libraries(library_${name} PRIVATE Verlitz::verlitz vz_settings)
endforeach()
target_link_libraries(library_manners PRIVATE HDF5::HDF5 MPI::MPI_C PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
target_link_libraries(library_memory PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
target_link_libraries(library_pair_style PRIVATE PkgConfig::CMOCKA)
target_link_libraries(library_ranks PRIVATE MPI::MPI_C)
