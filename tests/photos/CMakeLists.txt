faceveil_test(photos_test DRIVER
  SLOW FirstPhotosIdentify
  SOURCES ../apps/workspace.cpp embedder_test.cpp track_matcher_test.cpp match_test.cpp network_test.cpp
          person_test.cpp toy_model.cpp
  LIBRARIES faceveil::video fmt::fmt nlohmann_json::nlohmann_json faceveil_opencv)
add_dependencies(photos_test faceveil faceveil-match)
target_compile_definitions(photos_test PRIVATE FACEVEIL_PROGRAM="$<TARGET_FILE:faceveil>"
                                               FACEVEIL_MATCH="$<TARGET_FILE:faceveil-match>")
