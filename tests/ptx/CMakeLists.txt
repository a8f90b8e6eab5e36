# The interpreter of PTX (see README.md), and the programs that run on it.
find_package(PkgConfig REQUIRED)
pkg_check_modules(FACEVEIL_UNPACKERS REQUIRED IMPORTED_TARGET liblz4 libzstd)

add_library(faceveil_ptx STATIC
  arithmetic.cpp fatbin.cpp instruction.cpp launch.cpp memory.cpp module.cpp)
target_link_libraries(faceveil_ptx PRIVATE PkgConfig::FACEVEIL_UNPACKERS)
faceveil_test(ptx_test DRIVER SOURCES interpreter_test.cpp LIBRARIES faceveil_ptx)

# A program that links this object leaves NVIDIA's runtime in its archive. In a build without CUDA it
# only tells clang-tidy how to read the file.
add_library(faceveil_ptx_cudart OBJECT EXCLUDE_FROM_ALL cudart.cpp)
target_link_libraries(faceveil_ptx_cudart PUBLIC faceveil_ptx)
target_include_directories(faceveil_ptx_cudart SYSTEM PRIVATE
                           ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${FACEVEIL_TOOLKIT_HEADERS})
if(NOT FACEVEIL_HAS_CUDA)
  return()
endif()

add_executable(gpu_test-on-ptx)
target_link_libraries(gpu_test-on-ptx PRIVATE faceveil_ptx_cudart ${FACEVEIL_GPU_TEST_LIBRARIES})
gtest_discover_tests(gpu_test-on-ptx TEST_PREFIX on_ptx/ TEST_FILTER */cuda NO_PRETTY_VALUES
                     PROPERTIES LABELS ptx)

add_executable(faceveil-bench-on-ptx)
target_link_libraries(faceveil-bench-on-ptx PRIVATE faceveil_ptx_cudart faceveil_bench_app)

# The stand-in replaces the inline PTX, so only the interpreter can see a fault in it.
add_test(NAME on_ptx/AFaultInInlinePtxIsFound
         COMMAND gpu_test-on-ptx --gtest_filter=*Kernels.AwkwardBatchesEqualTheReference/cuda)
set_tests_properties(on_ptx/AFaultInInlinePtxIsFound PROPERTIES LABELS ptx
                     ENVIRONMENT "FACEVEIL_PTX_PLANT=mul.wide.u32 wide/mul.wide.s32 wide"
                     PASS_REGULAR_EXPRESSION "self-test.*FAILED")
