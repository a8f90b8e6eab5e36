add_subdirectory(mock)

# The whole video program, on the stand-in and the mock.
add_executable(faceveil-on-mock)
target_link_libraries(faceveil-on-mock PRIVATE faceveil_driver_mock faceveil_app faceveil_simt_backend)

faceveil_test(device_frames_test DRIVER
  SLOW InTurn Traffic SharedClips Awkward EachDetector ShowsWhatTheHostsDoes ACrashFarInto
       HaveTheFacesThatTheirVideoHas
  SOURCES card_workspace.cpp failures_test.cpp frames_test.cpp parity_test.cpp program_test.cpp
          scene_test.cpp traps_test.cpp ../apps/workspace.cpp
  LIBRARIES faceveil_driver_mock faceveil::video faceveil_simt_backend PkgConfig::FACEVEIL_FFMPEG
            faceveil_opencv nlohmann_json::nlohmann_json)
add_dependencies(device_frames_test faceveil-on-mock)
target_compile_definitions(device_frames_test PRIVATE
                           FACEVEIL_PROGRAM="$<TARGET_FILE:faceveil-on-mock>")
