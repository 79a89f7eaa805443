# Where installed files go. This comes before all targets.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME verlitz)
# Installed programs find the libraries of a cluster's modules without those being loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
