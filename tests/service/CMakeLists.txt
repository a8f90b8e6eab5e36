add_library(faceveil_deployment STATIC deployment.cpp)
target_compile_options(faceveil_deployment PRIVATE -O1)
target_compile_definitions(faceveil_deployment PUBLIC
                           FACEVEIL_MATCH_PROGRAM="$<TARGET_FILE:faceveil-match>")
target_link_libraries(faceveil_deployment PUBLIC
                      faceveil::service faceveil_messages faceveil_private faceveil_test_support)
add_dependencies(faceveil_deployment faceveil-match)

faceveil_test(service_test DRIVER
  SLOW LetADoorWorkForYears /Attack[.] /Rotation[.].*/idface
  SOURCES access_test.cpp answers_test.cpp attempts_test.cpp failures_test.cpp fit_test.cpp
          idface_test.cpp parts_test.cpp resources_test.cpp upkeep_test.cpp
          damage_test.cpp monitoring_test.cpp privacy_test.cpp rotation_test.cpp
  LIBRARIES faceveil_deployment nlohmann_json::nlohmann_json)

add_executable(service_benchmark benchmark.cpp)
target_compile_options(service_benchmark PRIVATE -O1)
target_link_libraries(service_benchmark PRIVATE faceveil_deployment faceveil_cli)
foreach(protocol masked paper)
  add_test(NAME service_benchmark/ChecksItsAnswers/${protocol}
           COMMAND service_benchmark 2 500 0.1 kyber512 ${protocol})
endforeach()
