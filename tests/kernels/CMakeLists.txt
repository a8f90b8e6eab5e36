faceveil_test(reference_test
  SOURCES module_test.cpp reference_test.cpp specification_test.cpp
  LIBRARIES faceveil_kernels)

faceveil_test(newhope_arithmetic_test SLOW Montgomery SOURCES arithmetic_test.cpp
              LIBRARIES faceveil_kernels hwy::hwy)
target_compile_definitions(newhope_arithmetic_test PRIVATE ${FACEVEIL_HIGHWAY_TARGETS})
if(FACEVEIL_HAS_SIMT)
  faceveil_test(cuda_arithmetic_test SLOW . LIBRARIES faceveil_kernels)
  faceveil_simt_sources(cuda_arithmetic_test ${CMAKE_CURRENT_SOURCE_DIR}/cuda_arithmetic_test.cpp)
  target_compile_options(cuda_arithmetic_test PRIVATE -O3)
endif()

# The same objects go into two programs: CUDA means the stand-in in one and a real GPU in the other.
add_library(backend_tests OBJECT backends_test.cpp device_memory_test.cpp haar_backends_test.cpp)
target_compile_options(backend_tests PRIVATE -O1)
target_link_libraries(backend_tests PUBLIC faceveil_bench_support faceveil_test_support)

faceveil_test(backends_test
  SLOW AllOverALargeBatch/cuda AllOverALargeBatch/reference
  LIBRARIES backend_tests ${simt_backend})

if(FACEVEIL_HAS_CUDA)
  set(libraries backend_tests idface_backend_tests picture_backend_tests search_backend_tests
                template_backend_tests yunet_backend_tests GTest::gmock_main)
  set(FACEVEIL_GPU_TEST_LIBRARIES ${libraries} PARENT_SCOPE)
  add_executable(gpu_test)
  target_link_libraries(gpu_test PRIVATE ${libraries})
  gtest_discover_tests(gpu_test TEST_PREFIX gpu_test/ TEST_FILTER */cuda NO_PRETTY_VALUES
                       PROPERTIES LABELS card)
endif()
