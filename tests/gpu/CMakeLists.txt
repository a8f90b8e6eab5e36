# The whole video program, with the stand-in for its GPU.
add_executable(faceveil-on-simt)
target_link_libraries(faceveil-on-simt PRIVATE faceveil_app faceveil_simt_backend)

faceveil_test(video_on_gpu_test DRIVER
  SLOW /InTurn/ ACommandThatNeedsNoGpu
  SOURCES video_test.cpp ../apps/workspace.cpp
  LIBRARIES faceveil::video faceveil_simt_backend
            nlohmann_json::nlohmann_json)
add_dependencies(video_on_gpu_test faceveil-on-simt)
target_compile_definitions(video_on_gpu_test PRIVATE
                           FACEVEIL_PROGRAM="$<TARGET_FILE:faceveil-on-simt>")
