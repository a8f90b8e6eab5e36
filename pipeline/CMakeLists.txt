find_path(FACEVEIL_CASCADE_DIR haarcascade_frontalface_alt2.xml
          PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
          PATH_SUFFIXES share/opencv4/haarcascades
          DOC "The folder of OpenCV's Haar cascades" REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(faceveil_video STATIC ${sources})
add_library(faceveil::video ALIAS faceveil_video)
set_source_files_properties(detect/face_finder.cpp PROPERTIES
                            COMPILE_DEFINITIONS FACEVEIL_CASCADE_DIR="${FACEVEIL_CASCADE_DIR}")
target_include_directories(faceveil_video PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(faceveil_video
                      PUBLIC faceveil::core
                      PRIVATE faceveil_kernels fmt::fmt TBB::tbb Threads::Threads ${CMAKE_DL_LIBS} PkgConfig::FACEVEIL_FFMPEG faceveil_opencv
                              CURL::libcurl OpenSSL::Crypto PkgConfig::FACEVEIL_PROTOBUF
                              PkgConfig::FACEVEIL_UTF8PROC PkgConfig::FACEVEIL_IMAGES)
