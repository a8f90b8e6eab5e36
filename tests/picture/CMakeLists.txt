# The same objects go into gpu_test, where CUDA means a real GPU.
add_library(picture_backend_tests OBJECT backends_test.cpp)
target_compile_options(picture_backend_tests PRIVATE -O1)
target_link_libraries(picture_backend_tests PUBLIC faceveil_private faceveil_test_support)

faceveil_test(picture_test LIBRARIES picture_backend_tests ${simt_backend})
