faceveil_test(host_test
  SOURCES engine_test.cpp kem_test.cpp keys_test.cpp recipients_test.cpp recording_test.cpp
          salvage_test.cpp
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
    SOURCES gpu_engine_test.cpp LIBRARIES faceveil_simt_backend)
endif()

faceveil_constant_time_test(constant_time NoBranchOrIndexDependsOnASecret APlantedLeakIsFound
                            --suppressions=${CMAKE_CURRENT_SOURCE_DIR}/constant_time.supp)
