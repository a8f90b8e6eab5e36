add_library(faceveil_bench_support STATIC device_work.cpp haar_scene.cpp)
target_link_libraries(faceveil_bench_support PUBLIC faceveil_private faceveil_bench_kernels)

# Objects, so that the tests can link the same program against the stand-in for CUDA.
add_library(faceveil_bench_app OBJECT
  detection_cases.cpp faces.cpp idface_cases.cpp machine.cpp main.cpp mlkem_case.cpp
  newhope_cases.cpp plot.cpp report.cpp runner.cpp search_cases.cpp template_cases.cpp timing.cpp
  video_cases.cpp)
target_link_libraries(faceveil_bench_app PUBLIC
                      faceveil_bench_support faceveil_cli nlohmann_json::nlohmann_json)
set_source_files_properties(machine.cpp PROPERTIES COMPILE_DEFINITIONS
                            FACEVEIL_VERSION="${PROJECT_VERSION}")
# Slow to optimise and never hot.
set_source_files_properties(main.cpp plot.cpp report.cpp runner.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(instrumentation)
  target_compile_options(faceveil_bench_app PRIVATE ${program_options})
endif()
add_executable(faceveil-bench)
target_link_libraries(faceveil-bench PRIVATE faceveil_bench_app)

if(FACEVEIL_VIDEO)
  set(video_libraries faceveil::video faceveil_opencv PkgConfig::FACEVEIL_FFMPEG)
  set(cascade ${FACEVEIL_CASCADE_DIR}/haarcascade_frontalface_default.xml)
  target_sources(faceveil_bench_app PRIVATE video_work.cpp)
  target_link_libraries(faceveil_bench_app PUBLIC ${video_libraries})
  set_source_files_properties(detection_cases.cpp video_cases.cpp video_work.cpp PROPERTIES
                              COMPILE_DEFINITIONS
                              "FACEVEIL_BENCH_VIDEO;FACEVEIL_BENCH_CASCADE=\"${cascade}\"")

  add_executable(make-scene make_scene.cpp)
  target_link_libraries(make-scene PRIVATE faceveil_bench_support faceveil_cli ${video_libraries})
  set_target_properties(make-scene PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  # The program looks for these in ../share/faceveil, in the build tree as when installed.
  set(data ${PROJECT_BINARY_DIR}/share/faceveil)
  set(sample ${PROJECT_SOURCE_DIR}/samples/astronaut.mp4)
  add_custom_command(OUTPUT ${data}/cascade.flat ${data}/frame.grey ${data}/astronaut.mp4
                     COMMAND ${CMAKE_COMMAND} -E copy ${sample} ${data}/astronaut.mp4
                     COMMAND make-scene ${cascade} ${sample} ${data}
                     DEPENDS make-scene ${sample})
  add_custom_target(faceveil_bench_data DEPENDS ${data}/cascade.flat)
  add_dependencies(faceveil-bench faceveil_bench_data)
endif()
