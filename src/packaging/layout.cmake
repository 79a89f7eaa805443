# Where installed files go. This comes before all targets.
if(SKBUILD) # a wheel: the library lies in the Python package, and the rest in the environment
  set(VZ_PYTHON_DIR . CACHE STRING "")
  set(CMAKE_INSTALL_LIBDIR verlitz/lib)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
endif()
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME verlitz)
# Installed programs find the libraries of a cluster's modules without those being loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
