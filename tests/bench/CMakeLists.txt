faceveil_test(bench_test
  SLOW AStreamAndAVideo DetectionIsTimed RawFrames
  SOURCES bench_test.cpp ${PROJECT_SOURCE_DIR}/apps/bench/timing.cpp
  LIBRARIES faceveil::core nlohmann_json::nlohmann_json)
add_dependencies(bench_test faceveil-bench)
target_compile_definitions(bench_test PRIVATE FACEVEIL_BENCH="$<TARGET_FILE:faceveil-bench>"
                           $<$<BOOL:${FACEVEIL_VIDEO}>:FACEVEIL_BENCH_VIDEO>)

if(FACEVEIL_HAS_SIMT)
  add_executable(faceveil-bench-on-simt)
  target_link_libraries(faceveil-bench-on-simt PRIVATE faceveil_bench_app faceveil_simt_backend)
  add_dependencies(bench_test faceveil-bench-on-simt)
  target_compile_definitions(bench_test PRIVATE
                             FACEVEIL_BENCH_ON_SIMT="$<TARGET_FILE:faceveil-bench-on-simt>")
endif()
