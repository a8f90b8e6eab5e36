faceveil_test(pipeline_test
  SOURCES analysis_test.cpp face_codec_test.cpp face_pixels_test.cpp memory_stream_test.cpp
          orientation_test.cpp pacer_test.cpp regions_test.cpp retimer_test.cpp scene_test.cpp
          segment_names_test.cpp camera_test.cpp corrections_test.cpp correlation_test.cpp
          stages_test.cpp subtitles_test.cpp tracker_test.cpp
  LIBRARIES faceveil::video PkgConfig::FACEVEIL_FFMPEG faceveil_opencv)
