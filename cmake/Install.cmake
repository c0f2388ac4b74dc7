# Installs what runs: the shared libraries, their modules and the command. Under `pip install`, the
# prefix is the Python package's folder. Package.cmake adds what C programs are built with.
include(GNUInstallDirs)

# Everything is found relative to what needs it, so the prefix can be moved.
function(tenon_install_library target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS ${target} ${ARGN} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

tenon_install_library(tenon EXPORT tenon)
if(TENON_MEDIA)
  tenon_install_library(tenon_media EXPORT tenon)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tenon_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS tenon_cli)
endif()
foreach(module tenon_video tenon_graphviz)
  if(TARGET ${module})
    tenon_install_library(${module})
    # FFmpeg and Graphviz are often installed outside the system's folders.
    set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()
if(TARGET tenon_tensorrt)
  tenon_install_library(tenon_tensorrt)
endif()

set(data_folder ${CMAKE_INSTALL_DATADIR})
set(man_folder ${CMAKE_INSTALL_MANDIR})
if(SKBUILD)
  install(FILES ${TENON_PYTHON_DECLARATIONS} DESTINATION .)
  install(PROGRAMS python/command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tenon)
  set(data_folder ${SKBUILD_DATA_DIR}/share) # The environment's own, beside its bin.
  set(man_folder ${data_folder}/man)
endif()

if(TARGET tenon_manual)
  set(manual ${TENON_MANUAL_FOLDER}/tenon)
  install(FILES ${manual}.man DESTINATION ${man_folder}/man1 RENAME tenon.1)
  install(FILES ${manual}.bash DESTINATION ${data_folder}/bash-completion/completions RENAME tenon)
  install(FILES ${manual}.zsh DESTINATION ${data_folder}/zsh/site-functions RENAME _tenon)
  install(FILES ${manual}.fish DESTINATION ${data_folder}/fish/vendor_completions.d)
endif()
