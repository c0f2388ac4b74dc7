# libtenon-media, its video module and the command. They see only libtenon's public symbols.
find_package(PkgConfig REQUIRED)
pkg_check_modules(IMAGING REQUIRED IMPORTED_TARGET libjpeg libpng libwebp libwebpdemux cairo)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET liblzf)

# libtenon hides these helpers, so each of them gets a hidden copy of its own.
add_library(tenon_helpers OBJECT src/base/arena.c src/base/array.c src/base/file.c
                                 src/base/map.c src/base/spelling.c src/base/text.c)
target_include_directories(tenon_helpers PUBLIC include src)

file(GLOB_RECURSE media_sources CONFIGURE_DEPENDS src/media/*.c src/view/*.c src/jobs/*.c)
list(FILTER media_sources EXCLUDE REGEX "/src/(media/ffmpeg|view/graphviz)/")
add_library(tenon_media SHARED ${media_sources})
set_target_properties(tenon_media PROPERTIES
  OUTPUT_NAME tenon-media VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(tenon_media
  PUBLIC tenon
  PRIVATE tenon_helpers PkgConfig::IMAGING PkgConfig::JANSSON PkgConfig::LZF Threads::Threads m
          ${CMAKE_DL_LIBS})

# libtenon-media looks for the module beside itself, when a video is first opened.
set(video_module tenon-video.so)
target_compile_definitions(tenon_media PRIVATE TN_VIDEO_MODULE="${video_module}")
if(TENON_VIDEO)
  # The versions are those of FFmpeg 4.4.
  pkg_check_modules(FFMPEG IMPORTED_TARGET libavformat>=58.76 libavcodec>=58.134 libavutil
                                           libswscale libswresample)
  pkg_check_modules(AVDEVICE libavdevice) # Opened at run time, for cameras.
endif()
if(TENON_VIDEO AND FFMPEG_FOUND AND AVDEVICE_FOUND)
  file(GLOB video_sources CONFIGURE_DEPENDS src/media/ffmpeg/*.c)
  add_library(tenon_video MODULE ${video_sources})
  set_target_properties(tenon_video PROPERTIES OUTPUT_NAME ${video_module} PREFIX "" SUFFIX "")
  target_link_libraries(tenon_video
    PRIVATE tenon tenon_helpers PkgConfig::FFMPEG Threads::Threads m ${CMAKE_DL_LIBS})
  add_dependencies(tenon_media tenon_video)
elseif(TENON_VIDEO)
  message(WARNING "Building without video, which needs FFmpeg 4.4 or later: libavformat-dev, "
                  "libavdevice-dev and libswscale-dev. -DTENON_VIDEO=OFF hides this.")
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(tenon_cli ${cli_sources})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_cli PRIVATE tenon_media tenon_helpers PkgConfig::JANSSON m)
