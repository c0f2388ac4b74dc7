# Installs what C programs are built with: the headers, the CMake package and pkg-config's files.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/tenon TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

foreach(target tenon tenon_archive)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(tenon_archive PROPERTIES EXPORT_NAME tenon_static)
set(pkg_config_names tenon)
if(TENON_MEDIA)
  set_target_properties(tenon_media PROPERTIES EXPORT_NAME media)
  set_target_properties(tenon_media_archive PROPERTIES EXPORT_NAME media_static)
  list(APPEND pkg_config_names tenon-media)
endif()

set(generated ${PROJECT_BINARY_DIR}/package)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
configure_package_config_file(cmake/package/tenon-config.cmake.in ${generated}/tenon-config.cmake
                              INSTALL_DESTINATION ${package_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${generated}/tenon-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(EXPORT tenon NAMESPACE tenon:: FILE tenon-targets.cmake DESTINATION ${package_folder})
install(FILES ${generated}/tenon-config.cmake ${generated}/tenon-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name IN LISTS pkg_config_names)
  configure_file(cmake/package/${name}.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
