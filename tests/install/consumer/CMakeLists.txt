# A user's project. The tests copy it out of the checkout, with examples/detect.c.
cmake_minimum_required(VERSION 3.21)
project(consumer C)
option(MEDIA "Build the detector too" ON)

find_package(tenon 0.1 REQUIRED)
add_executable(core core.c)
target_link_libraries(core PRIVATE tenon::tenon)
add_executable(core_static core.c)
target_link_libraries(core_static PRIVATE tenon::tenon_static)

if(MEDIA)
  find_package(tenon 0.1 REQUIRED COMPONENTS media)
  add_executable(detect detect.c)
  target_link_libraries(detect PRIVATE tenon::media)
  add_executable(detect_static detect.c)
  target_link_libraries(detect_static PRIVATE tenon::media_static)
endif()
