# Everything that `cmake --install` puts down, as the components programs, manual and development.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# faceveil_install_printed(PROGRAM FILE ARGUMENT FOLDER...) installs what a program prints.
function(faceveil_install_printed program name argument)
  set(file ${PROJECT_BINARY_DIR}/manual/${name})
  add_custom_command(OUTPUT ${file} COMMAND ${program} ${argument} > ${file} DEPENDS ${program})
  target_sources(faceveil_manual PRIVATE ${file})
  foreach(folder IN LISTS ARGN)
    install(FILES ${file} DESTINATION ${folder} COMPONENT manual)
  endforeach()
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
add_custom_target(faceveil_manual ALL)
set(data ${CMAKE_INSTALL_DATADIR})
foreach(program faceveil faceveil-bench faceveil-match faceveil-puf)
  if(NOT TARGET ${program})
    continue()
  endif()
  install(TARGETS ${program} COMPONENT programs)
  faceveil_install_printed(${program} ${program}.1 --manual ${CMAKE_INSTALL_MANDIR}/man1)
  faceveil_install_printed(${program} ${program} --completion=bash
                           ${data}/bash-completion/completions)
  faceveil_install_printed(${program} ${program}.fish --completion=fish
                           ${data}/fish/vendor_completions.d)
  # Debian's zsh reads site-functions under /usr/local, but only vendor-completions under /usr.
  faceveil_install_printed(${program} _${program} --completion=zsh
                           ${data}/zsh/site-functions ${data}/zsh/vendor-completions)
endforeach()
if(TARGET faceveil-match-photos)
  install(TARGETS faceveil-match-photos COMPONENT programs)
  install(FILES ${PROJECT_BINARY_DIR}/manual/faceveil-match.1 RENAME faceveil-match-photos.1
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT manual)
endif()
if(TARGET faceveil_bench_data)
  # Not CMAKE_INSTALL_DATADIR: the program looks in ../share/faceveil.
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/faceveil DESTINATION share COMPONENT programs)
endif()

# As in the source tree, so that the pages' links hold.
install(DIRECTORY docs TYPE DOC COMPONENT manual)
install(FILES README.md CHANGELOG.md LICENSING.md SECURITY.md TYPE DOC COMPONENT manual)
install(FILES kernels/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/kernels COMPONENT manual)

# systemd reads lib/, whatever the libraries' folder is.
install(FILES cmake/deb/sysusers.conf RENAME faceveil.conf DESTINATION lib/sysusers.d
        COMPONENT programs)
function(faceveil_install_unit unit)
  file(READ cmake/deb/sandbox.conf sandbox)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/deb/sandbox.conf)
  cmake_path(GET unit FILENAME name)
  configure_file(${unit} units/${name} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/units/${name} DESTINATION lib/systemd/system COMPONENT programs)
endfunction()
if(FACEVEIL_SERVICE AND TARGET faceveil-match)
  foreach(server gallery http keys)
    faceveil_install_unit(apps/match/units/faceveil-${server}.service)
  endforeach()
endif()
if(TARGET faceveil)
  faceveil_install_unit(apps/video/serve/faceveil.service)
  install(FILES apps/video/serve/site.toml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples
          COMPONENT manual)
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/faceveil)
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/faceveil)
set(components "")

# faceveil_install_library(NAME [PRIVATE-TARGET]...) exports faceveil_NAME as faceveil::NAME.
function(faceveil_install_library name)
  if(NOT TARGET faceveil_${name})
    return()
  endif()
  set_target_properties(faceveil_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS faceveil_${name} EXPORT faceveil_${name} COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      install(TARGETS ${target} EXPORT faceveil_${name}
              ARCHIVE DESTINATION ${private_libraries} COMPONENT development)
    endif()
  endforeach()
  install(EXPORT faceveil_${name} NAMESPACE faceveil:: FILE ${name}-targets.cmake
          DESTINATION ${package} COMPONENT development)

  get_target_property(folder faceveil_${name} SOURCE_DIR)
  if(EXISTS ${folder}/include)
    install(DIRECTORY ${folder}/include/ TYPE INCLUDE COMPONENT development)
  endif()
  set(components ${components} ${name} PARENT_SCOPE)
endfunction()

faceveil_install_library(core faceveil_private faceveil_kernels faceveil_kernels_cuda)
faceveil_install_library(gallery)
faceveil_install_library(authority)
faceveil_install_library(service faceveil_messages)
faceveil_install_library(video)

if(FACEVEIL_HAS_CUDA)
  # With this copy, linking the library needs no CUDA Toolkit.
  file(REAL_PATH ${FACEVEIL_CUDART} cudart)
  install(FILES ${cudart} DESTINATION ${private_libraries} RENAME libcudart_static.a
          COMPONENT development)
endif()
if(FACEVEIL_SERVICE)
  install(FILES host/service/matching.proto DESTINATION ${data}/faceveil COMPONENT development)
endif()

# Not in the root of the build, where find_package would take it for an installed package.
set(config ${PROJECT_BINARY_DIR}/package/faceveil-config)
configure_package_config_file(cmake/faceveil-config.cmake.in ${config}.cmake
                              INSTALL_DESTINATION ${package} PATH_VARS private_libraries
                              NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${config}-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${config}.cmake ${config}-version.cmake cmake/dependencies.cmake
        DESTINATION ${package} COMPONENT development)
