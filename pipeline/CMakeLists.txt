find_path(FACEVEIL_CASCADE_DIR haarcascade_frontalface_alt2.xml
          PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
          PATH_SUFFIXES share/opencv4/haarcascades
          DOC "The folder of OpenCV's Haar cascades" REQUIRED)

add_library(faceveil_video STATIC
  detect/cascade_file.cpp
  detect/either_order.cpp
  detect/face_finder.cpp
  detect/face_search.cpp
  detect/given_regions.cpp
  detect/haar_search.cpp
  detect/models.cpp
  detect/opencv_search.cpp
  detect/regions.cpp
  detect/scene.cpp
  detect/tiling.cpp
  detect/yunet.cpp
  detect/yunet_search.cpp
  detect/zones.cpp
  folder/listing.cpp
  folder/plan.cpp
  folder/receipts.cpp
  folder/recipe.cpp
  folder/run.cpp
  io/audio_converter.cpp
  io/decoder.cpp
  io/demuxer.cpp
  io/encoder.cpp
  io/encoder_settings.cpp
  io/extras.cpp
  io/ffmpeg.cpp
  io/hardware.cpp
  io/input.cpp
  io/log.cpp
  io/mp4_index.cpp
  io/mp4_stream.cpp
  io/muxer.cpp
  io/older_file.cpp
  io/output_file.cpp
  io/priming.cpp
  io/soundtrack.cpp
  io/spool.cpp
  io/still.cpp
  io/subtitles.cpp
  io/url.cpp
  measure/analysis.cpp
  measure/analysis_report.cpp
  measure/coverage.cpp
  measure/memory_stream.cpp
  person/face_crop.cpp
  person/person.cpp
  person/search.cpp
  person/track_matcher.cpp
  photo/alignment.cpp
  photo/embedding_files.cpp
  photo/face_network.cpp
  photo/locator.cpp
  photo/photo_list.cpp
  photo/preprocessing.cpp
  photo/recogniser.cpp
  picture/converter.cpp
  picture/exif.cpp
  picture/face_codec.cpp
  picture/face_pixels.cpp
  picture/image_file.cpp
  picture/masks.cpp
  picture/orientation.cpp
  restore/decrypt.cpp
  restore/destination.cpp
  restore/inspect.cpp
  restore/mask_check.cpp
  restore/pairing.cpp
  restore/recording_file.cpp
  restore/restorer.cpp
  restore/sheet.cpp
  run/stages.cpp
  seal/concealer.cpp
  seal/encrypt.cpp
  seal/frames.cpp
  seal/recorder.cpp
  seal/segment_names.cpp
  source/file_feed.cpp
  source/live_feed.cpp
  source/reader.cpp
  track/change_meter.cpp
  track/template_tracker.cpp
  track/tracker.cpp)
add_library(faceveil::video ALIAS faceveil_video)
set_source_files_properties(detect/face_finder.cpp PROPERTIES
                            COMPILE_DEFINITIONS FACEVEIL_CASCADE_DIR="${FACEVEIL_CASCADE_DIR}")
target_include_directories(faceveil_video PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(faceveil_video
                      PUBLIC faceveil::core
                      PRIVATE fmt::fmt Threads::Threads PkgConfig::FACEVEIL_FFMPEG faceveil_opencv
                              CURL::libcurl OpenSSL::Crypto PkgConfig::FACEVEIL_UTF8PROC)
