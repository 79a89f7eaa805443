# The program, the texts that it writes about itself, and the manual; see docs/install.md.
install(TARGETS verlitz)

# Installs what the program prints for the further arguments. Inside a Slurm job it must not take
# itself for a rank.
function(vz_install_printed file folder)
  add_custom_command(OUTPUT ${file} DEPENDS verlitz VERBATIM
    COMMAND env -u PMIX_RANK -u PMI_RANK $<TARGET_FILE:verlitz> ${ARGN} > ${file}.part
    COMMAND mv ${file}.part ${file})
  target_sources(printed PRIVATE ${PROJECT_BINARY_DIR}/${file})
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()
add_custom_target(printed ALL)
vz_install_printed(verlitz.1 man/man1 --man)
vz_install_printed(verlitz.bash bash-completion/completions --completion bash)
vz_install_printed(_verlitz zsh/site-functions --completion zsh)

# These lie as in the checkout, so that the manual's links hold.
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/verlitz)
install(DIRECTORY docs inputs jobscripts DESTINATION ${CMAKE_INSTALL_DATADIR}/verlitz
        USE_SOURCE_PERMISSIONS PATTERN *.cmake EXCLUDE PATTERN __pycache__ EXCLUDE)

include(${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
