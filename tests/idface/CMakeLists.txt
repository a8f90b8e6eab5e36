# The same objects go into gpu_test, where CUDA means a real GPU.
add_library(idface_backend_tests OBJECT backends_test.cpp)
target_compile_options(idface_backend_tests PRIVATE -O1)
target_link_libraries(idface_backend_tests PUBLIC faceveil_private faceveil_test_support)

faceveil_test(idface_test
  SLOW AFailureAtAnyCall AGalleryLargerThanTheGpus
  SOURCES privacy_test.cpp scheme_test.cpp
  LIBRARIES idface_backend_tests faceveil::gallery ${simt_backend})
if(FACEVEIL_HAS_SIMT)
  faceveil_simt_sources(idface_test ${CMAKE_CURRENT_SOURCE_DIR}/streams_test.cpp)
endif()
