# Each fuzz_<name>.c is a target. With TENON_FUZZ, libFuzzer drives it. Otherwise it is a test,
# which replays the files in cases/<name>/.

# Both libraries as archives, so that a target reaches inner functions and links only what it uses.
add_library(fuzz_frame STATIC frame.c $<TARGET_OBJECTS:tenon_media>)
target_include_directories(fuzz_frame PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_frame
  PUBLIC tenon_static PkgConfig::IMAGING PkgConfig::JANSSON PkgConfig::LZF Threads::Threads m)
target_link_options(fuzz_frame INTERFACE -Wl,--wrap=tn_blob_open)
if(TENON_FUZZ)
  target_link_options(fuzz_frame INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_frame PRIVATE replay.c)
endif()

# What the ONNX targets share. Every build compiles the mutator, but only libFuzzer can link it.
add_library(fuzz_onnx OBJECT onnx/subject.c)
add_library(fuzz_onnx_mutator OBJECT onnx/edits.c onnx/mutator.c)
target_link_libraries(fuzz_onnx PUBLIC fuzz_frame)
target_link_libraries(fuzz_onnx_mutator PRIVATE fuzz_frame)
if(TENON_FUZZ)
  target_compile_options(fuzz_onnx_mutator PRIVATE -fno-sanitize=fuzzer-no-link)
  target_sources(fuzz_onnx INTERFACE $<TARGET_OBJECTS:fuzz_onnx_mutator>)
endif()

add_custom_target(fuzz_targets)
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_frame)
  if(target MATCHES "^fuzz_onnx_")
    target_link_libraries(${target} PRIVATE fuzz_onnx)
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(fuzz_targets ${target})

  string(REGEX REPLACE "^fuzz_" "" name ${target})
  file(GLOB cases CONFIGURE_DEPENDS cases/${name}/*)
  if(cases AND NOT TENON_FUZZ)
    add_test(NAME ${target} COMMAND ${target} ${cases})
  endif()
endforeach()
