# The command, and the manual page and completions that are written from its tables.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(tenon_commands OBJECT ${cli_sources})
target_link_libraries(tenon_commands PUBLIC tenon_media tenon_helpers PkgConfig::JANSSON m)

add_executable(tenon_cli cli/main.c)
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_cli PRIVATE tenon_commands tenon_helpers)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "Building without the manual page and the completions, since a program writes "
                  "them. CMAKE_CROSSCOMPILING_EMULATOR can say how to run it.")
  return()
endif()

file(GLOB manual_sources CONFIGURE_DEPENDS cli/manual/*.c)
add_executable(tenon_manual_writer ${manual_sources})
target_link_libraries(tenon_manual_writer PRIVATE tenon_commands tenon_helpers)
target_include_directories(tenon_manual_writer PRIVATE cli)
set_target_properties(tenon_manual_writer PROPERTIES RUNTIME_OUTPUT_DIRECTORY tools)

set(TENON_MANUAL_FOLDER ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${TENON_MANUAL_FOLDER})
set(manual_files)
foreach(form man bash zsh fish)
  set(file ${TENON_MANUAL_FOLDER}/tenon.${form})
  add_custom_command(OUTPUT ${file} COMMAND tenon_manual_writer ${form} ${file}
                     DEPENDS tenon_manual_writer VERBATIM)
  list(APPEND manual_files ${file})
endforeach()
add_custom_target(tenon_manual ALL DEPENDS ${manual_files})
