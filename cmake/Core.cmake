# libtenon, from one object library per room. A room calls only those before it in this list.
set(TENON_CORE_ROOMS base kernels graph onnx vision ops recipe passes cpu backends tasks inspect
                     surgery)

find_package(Threads REQUIRED)

# Makes the object library tenon_room_<room> from the C files under src/<room>.
function(tenon_add_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${room}/*.c)
  list(FILTER sources EXCLUDE REGEX "/src/kernels/simd/")
  if(sources)
    add_library(tenon_room_${room} OBJECT ${sources})
    target_include_directories(tenon_room_${room}
      PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  endif()
endfunction()

set(core_objects)
foreach(room IN LISTS TENON_CORE_ROOMS)
  tenon_add_room(${room})
  if(TARGET tenon_room_${room})
    list(APPEND core_objects $<TARGET_OBJECTS:tenon_room_${room}>)
  endif()
endforeach()

# Which of two points is nearer must not depend on whether the processor fuses a multiply and an add.
file(GLOB point_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/vision/points/*.c
     ${PROJECT_SOURCE_DIR}/src/tasks/segment3d/*.c)
set_source_files_properties(${point_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

include(cmake/Rules.cmake)
include(cmake/Kernels.cmake)
foreach(build IN LISTS TENON_KERNEL_BUILDS)
  list(APPEND core_objects $<TARGET_OBJECTS:tenon_room_kernels_${build}>)
endforeach()

add_library(tenon SHARED ${core_objects})
# For the tests, which call inner functions. Static.cmake makes the archive that is installed.
add_library(tenon_static STATIC EXCLUDE_FROM_ALL ${core_objects})
set_target_properties(tenon PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tenon_static PROPERTIES OUTPUT_NAME tenon-unsealed)
# The pool's threads outlive every session, so their code must stay mapped.
target_link_options(tenon PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic-functions)
foreach(library tenon tenon_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
