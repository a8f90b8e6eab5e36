# What `cpack` needs to make a .deb of the installed files.

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_PACKAGE_DESCRIPTION
    "Hides the faces in a video so that only a key holder can restore them, and
checks faces against a gallery that is never stored in the clear. This package
has the programs, their manual, and the C++ library with its CMake package.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/deb/postinst)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# Whoever builds a package maintains it.
if(NOT CPACK_PACKAGE_CONTACT)
  foreach(field name email)
    execute_process(COMMAND git config user.${field} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                    OUTPUT_VARIABLE user_${field} OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endforeach()
  set(CPACK_PACKAGE_CONTACT "unknown")
  if(user_name AND user_email)
    set(CPACK_PACKAGE_CONTACT "${user_name} <${user_email}>")
  endif()
endif()

# dpkg-shlibdeps names the programs' libraries. What linking ours needs is only recommended, so that
# a camera can go without it.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(recommended libfmt-dev libhwy-dev libsqlite3-dev libssl-dev libtbb-dev libutf8proc-dev
                libzip-dev pkg-config)
if(FACEVEIL_SERVICE)
  list(APPEND recommended libgrpc++-dev libprotobuf-dev)
endif()
if(FACEVEIL_VIDEO)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "opencv-data, procps")  # the unit reloads by kill
  list(APPEND recommended
       libprotobuf-dev  # for reading ONNX files
       ca-certificates  # for the models' hub, and for https inputs
       ffmpeg           # for --preview
       libavcodec-dev libavdevice-dev libavformat-dev libavutil-dev libswresample-dev libswscale-dev
       libcurl4-openssl-dev libavif-dev libexif-dev liblcms2-dev libtiff-dev libvips-dev
       libopencv-core-dev libopencv-dnn-dev libopencv-imgproc-dev libopencv-objdetect-dev)
endif()
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

include(CPack)
