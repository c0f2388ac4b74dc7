# Each tests/<room>/test_*.c is a cmocka program. They link statically, to reach inner functions.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support
  PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src .)
target_link_libraries(test_support PUBLIC m)
if(CMAKE_CROSSCOMPILING)
  # Emulation is slow, so it is kept for the rooms whose code depends on the processor.
  set(tested_rooms base kernels cpu)
  target_include_directories(test_support PUBLIC support/cross)
else()
  set(tested_rooms ${TENON_CORE_ROOMS})
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA)
endif()

# What the `thread` preset builds and runs.
set(threaded_names "_threads$|^test_base_pool$|^test_jobs_")
add_custom_target(threaded_tests)

# Adds a room's tests, linked with the libraries that follow its name.
function(tenon_add_tests room)
  file(GLOB sources CONFIGURE_DEPENDS ${room}/test_*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE "test_" "test_${room}_" name ${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${name})
    if(name MATCHES "${threaded_names}")
      add_dependencies(threaded_tests ${name})
      set_tests_properties(${name} PROPERTIES LABELS threads)
    endif()
  endforeach()
endfunction()

# The AVX2 and AVX-512 widths, in this processor's baseline instructions, so that any host tests them.
tenon_add_kernels(portable8 8 2 -O1 -g0)
tenon_add_kernels(portable16 16 4 -O1 -g0)
add_library(test_kernels STATIC kernels/harness.c)
target_link_libraries(test_kernels
  PRIVATE test_support tenon_room_kernels_portable8 tenon_room_kernels_portable16 tenon_static)

foreach(room IN LISTS tested_rooms)
  tenon_add_tests(${room} $<$<STREQUAL:${room},kernels>:test_kernels> tenon_static)
endforeach()
# Writes the table in docs/operators.md, for `make docs` and for the test that the page is fresh.
add_executable(operator_page ${PROJECT_SOURCE_DIR}/scripts/operator_page.c)
target_include_directories(operator_page PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(operator_page PRIVATE tenon_static)
set_target_properties(operator_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(TENON_MEDIA)
  # These use the shared libraries, so that there is one allocator and one error message.
  tenon_add_tests(media tenon_media PkgConfig::IMAGING PkgConfig::JANSSON)
  if(TARGET tenon_graphviz)
    tenon_add_tests(view tenon_media Threads::Threads)
  endif()
  if(TARGET tenon_video)
    tenon_add_tests(jobs tenon_media Threads::Threads)
  endif()
endif()
if("backends" IN_LIST tested_rooms)
  add_subdirectory(backends/tensorrt)
endif()
