# The same objects go into gpu_test, where CUDA means a real GPU.
add_library(yunet_backend_tests OBJECT backends_test.cpp)
target_compile_options(yunet_backend_tests PRIVATE -O1)
target_link_libraries(yunet_backend_tests PUBLIC faceveil_private faceveil_test_support)

faceveil_test(yunet_test SLOW FailsInTurn LIBRARIES yunet_backend_tests ${simt_backend})
if(FACEVEIL_HAS_SIMT)
  target_sources(yunet_test PRIVATE streams_test.cpp)
endif()
if(FACEVEIL_VIDEO)
  faceveil_test(yunet_oracle_test SOURCES oracle_test.cpp
                LIBRARIES faceveil::video faceveil_private faceveil_opencv ${simt_backend})
endif()
