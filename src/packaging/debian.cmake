# Debian packages for the release that builds them. The translator has its own, as it needs LLVM.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Verlitz maintainers <root@localhost>" CACHE STRING "Who built the package")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_tree.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

# dpkg-shlibdeps finds what is linked; these are loaded on first use, or launch the ranks.
if(TIFF_VERSION_STRING VERSION_LESS 4.5)
  set(libtiff libtiff5)
else()
  set(libtiff libtiff6)
endif()
set(CPACK_DEBIAN_VERLITZ_PACKAGE_NAME verlitz)
set(CPACK_DEBIAN_VERLITZ_PACKAGE_DEPENDS "libopenblas0, liblapacke, ${libtiff}, openmpi-bin, python3")
if(VZ_FFTW AND FFTW_LIBRARY)
  string(APPEND CPACK_DEBIAN_VERLITZ_PACKAGE_DEPENDS ", libfftw3-double3, libfftw3-single3")
endif()
foreach(kind SEQUENTIAL PARALLEL) # the packages' names hold MUMPS's version
  if(VZ_MUMPS AND MUMPS_${kind})
    file(REAL_PATH ${MUMPS_${kind}} library)
    execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([^:]+):")
      string(APPEND CPACK_DEBIAN_VERLITZ_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")
    endif()
  endif()
endforeach()
set(CPACK_DEBIAN_VERLITZ_PACKAGE_RECOMMENDS "python3-numpy, python3-h5py")
set(CPACK_DEBIAN_VERLITZ_PACKAGE_SUGGESTS "python3-ase, python3-scipy")
set(CPACK_DEBIAN_VERLITZ_DESCRIPTION
    "Runs neural and classical potentials on MPI ranks, fits the neural ones, and
finds the levels of Si:P quantum dots. With the library for C, Fortran and
Python, the manual, example runs and Slurm scripts.")

set(CPACK_DEBIAN_HLS_PACKAGE_NAME verlitz-hls)
set(CPACK_DEBIAN_HLS_DESCRIPTION "Translates CUDA C kernels into C for Vitis HLS.")
if(CLANG_INCLUDE_DIR MATCHES "llvm-([0-9]+)") # it reads Clang's own headers
  set(CPACK_DEBIAN_HLS_PACKAGE_DEPENDS "libclang-common-${CMAKE_MATCH_1}-dev, libc6-dev")
endif()
include(CPack)
