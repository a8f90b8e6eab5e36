# The same objects go into gpu_test, where CUDA means a real GPU.
add_library(template_backend_tests OBJECT kernels_test.cpp matching_test.cpp)
target_compile_options(template_backend_tests PRIVATE -O1)
target_link_libraries(template_backend_tests PUBLIC faceveil_private faceveil_test_support)

faceveil_test(templates_test
  SLOW /InTurn/
  SOURCES gallery_keys_test.cpp
  LIBRARIES template_backend_tests ${simt_backend})
if(FACEVEIL_HAS_SIMT)
  faceveil_simt_sources(templates_test ${CMAKE_CURRENT_SOURCE_DIR}/streams_test.cpp)
endif()

faceveil_test(module_arithmetic_test
  SOURCES arithmetic_test.cpp failure_test.cpp
  LIBRARIES faceveil_kernels hwy::hwy)
target_compile_definitions(module_arithmetic_test PRIVATE ${FACEVEIL_HIGHWAY_TARGETS})

faceveil_constant_time_test(constant_time_templates TemplatesSteerNoBranchOrIndex
                            APlantedLeakOfATemplateIsFound)
