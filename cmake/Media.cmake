# libtenon-media and its video module. They see only libtenon's public symbols.
set(imaging_packages libjpeg libpng libwebp libwebpdemux cairo)
list(JOIN imaging_packages " " TENON_MEDIA_PACKAGES)
string(APPEND TENON_MEDIA_PACKAGES " jansson liblzf")
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(IMAGING IMPORTED_TARGET ${imaging_packages})
  pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
  pkg_check_modules(LZF IMPORTED_TARGET liblzf)
endif()
if(NOT (IMAGING_FOUND AND JANSSON_FOUND AND LZF_FOUND))
  message(FATAL_ERROR "libtenon-media and the command need pkg-config, and these of its packages: "
                      "${TENON_MEDIA_PACKAGES}. `scripts/system-packages.sh build` installs them, "
                      "and -DTENON_MEDIA=OFF builds libtenon alone.")
endif()

# libtenon hides these helpers, so each of them gets a hidden copy of its own.
add_library(tenon_helpers OBJECT src/base/arena.c src/base/array.c src/base/file.c
                                 src/base/map.c src/base/spelling.c src/base/text.c
                                 src/base/thread.c)
target_include_directories(tenon_helpers PUBLIC include src)
target_link_libraries(tenon_helpers PUBLIC Threads::Threads)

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
