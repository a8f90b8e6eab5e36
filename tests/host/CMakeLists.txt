faceveil_test(host_test
  SOURCES clock_test.cpp engine_test.cpp grants_test.cpp kem_test.cpp keys_test.cpp recipients_test.cpp recording_test.cpp
          salvage_test.cpp signing_test.cpp
  LIBRARIES faceveil_private ${simt_backend})

faceveil_test(passphrase_test SOURCES passphrase_test.cpp LIBRARIES faceveil_cli)

find_package(rapidcheck REQUIRED)
add_executable(property_test property_test.cpp)
target_compile_options(property_test PRIVATE -O1)
target_link_libraries(property_test PRIVATE
                      faceveil_private faceveil_test_support rapidcheck GTest::gmock_main)
gtest_discover_tests(property_test TEST_PREFIX property_test/ DISCOVERY_TIMEOUT 60
                     PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)

if(FACEVEIL_HAS_SIMT)
  faceveil_test(gpu_engine_test
    SLOW /InTurn/
    SOURCES gpu_engine_test.cpp LIBRARIES faceveil_bench_support faceveil_simt_backend)
  target_compile_options(gpu_engine_test PRIVATE ${instrumentation})
endif()

faceveil_constant_time_test(constant_time NoBranchOrIndexDependsOnASecret APlantedLeakIsFound
                            --suppressions=${CMAKE_CURRENT_SOURCE_DIR}/constant_time.supp)

add_executable(planted_race EXCLUDE_FROM_ALL planted_race.cpp)
target_link_libraries(planted_race PRIVATE faceveil_private)
if(FACEVEIL_SANITIZE_THREADS)
  add_test(NAME planted_race/IsFound COMMAND planted_race)
  set_tests_properties(planted_race/IsFound PROPERTIES PASS_REGULAR_EXPRESSION "data race")
endif()
