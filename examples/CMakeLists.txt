add_executable(example_resnet18 resnet18.c safetensors.c)
target_link_libraries(example_resnet18 PRIVATE tenon PkgConfig::JANSSON)
set_target_properties(example_resnet18 PROPERTIES
  OUTPUT_NAME resnet18 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(example_detect detect.c)
target_link_libraries(example_detect PRIVATE tenon_media)
set_target_properties(example_detect PROPERTIES
  OUTPUT_NAME detect RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
