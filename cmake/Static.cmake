# The static libraries, from the shared ones' objects. Each is joined into one object whose hidden
# symbols are then made local, so that inner names cannot clash with a program's or each other's.

# Makes lib<name>.a as the target <target>, from the objects of the targets that follow.
function(tenon_add_archive target name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  set(sealed ${PROJECT_BINARY_DIR}/CMakeFiles/${name}.o)
  add_custom_command(
    OUTPUT ${sealed}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${objects} -o ${sealed}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${sealed}
    DEPENDS ${ARGN} ${objects}
    COMMENT "Joining the objects of lib${name}.a"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC ${sealed})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  install(TARGETS ${target} EXPORT tenon)
endfunction()

string(REGEX MATCHALL "tenon_room_[a-z0-9_]+" core_rooms "${core_objects}")
tenon_add_archive(tenon_archive tenon ${core_rooms})
target_include_directories(tenon_archive INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tenon_archive PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})

if(TENON_MEDIA)
  tenon_add_archive(tenon_media_archive tenon-media tenon_media tenon_helpers)
  # The installed package looks for these again, on the machine where it is used.
  target_link_libraries(tenon_media_archive INTERFACE
    tenon_archive "$<BUILD_INTERFACE:PkgConfig::IMAGING;PkgConfig::JANSSON;PkgConfig::LZF>"
    $<INSTALL_INTERFACE:$<LINK_ONLY:PkgConfig::tenon_media_needs>>)
endif()
