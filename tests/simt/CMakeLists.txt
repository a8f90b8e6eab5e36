# The stand-in for the CUDA runtime (see README.md), and its own tests.

# Thrust comes from the toolkit if there is one, so that the tests use the version that nvcc does.
find_path(FACEVEIL_THRUST_DIR thrust/version.h HINTS ${FACEVEIL_TOOLKIT_HEADERS}
          DOC "The folder that holds thrust/, for the CUDA stand-in")

if(NOT FACEVEIL_THRUST_DIR)
  set(FACEVEIL_HAS_SIMT OFF CACHE INTERNAL "Whether the CUDA stand-in is built")
  message(STATUS "No Thrust (CUDA toolkit or libthrust-dev): the CUDA source will not be tested")
  add_test(NAME simt/CudaSourceOnTheCpu
           COMMAND ${CMAKE_COMMAND} -E echo "Skipped: needs the CUDA toolkit or libthrust-dev")
  set_tests_properties(simt/CudaSourceOnTheCpu PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()
set(FACEVEIL_HAS_SIMT ON CACHE INTERNAL "Whether the CUDA stand-in is built")

find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(faceveil_simt STATIC
  runtime/api_copies.cpp
  runtime/api_devices.cpp
  runtime/api_errors.cpp
  runtime/api_memory.cpp
  runtime/api_streams.cpp
  runtime/control.cpp
  runtime/driver.cpp
  runtime/fault.cpp
  runtime/fiber.cpp
  runtime/grid.cpp
  runtime/guarded_memory.cpp
  runtime/launch.cpp
  runtime/region.cpp
  runtime/runtime.cpp
  runtime/shared_memory.cpp
  runtime/stream.cpp)
target_link_libraries(faceveil_simt PRIVATE Boost::context Threads::Threads)
target_include_directories(faceveil_simt BEFORE PUBLIC include)
target_include_directories(faceveil_simt SYSTEM INTERFACE ${FACEVEIL_THRUST_DIR})
# A target's own include paths, the project's root among them, come before those it inherits.
# -iquote comes before both, so "kernels/common/wrappers.cuh" is the replacement.
target_compile_options(faceveil_simt INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-iquote${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Half-precision support would bring in the toolkit's own runtime headers.
target_compile_definitions(faceveil_simt INTERFACE
  THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP CCCL_DISABLE_FP16_SUPPORT)

# faceveil_simt_sources(TARGET file...): adds .cu or .cpp files to TARGET, as C++ for the stand-in,
# and links the stand-in. No target of the same directory can compile the same files as CUDA.
function(faceveil_simt_sources target)
  # Kernels read one array through several types, as nvcc lets them.
  set(options -Wno-unknown-pragmas -fno-strict-aliasing)
  if(FACEVEIL_SANITIZE)
    # Thrust's C++ back end binds references to null on purpose.
    list(APPEND options ${instrumentation} -fno-sanitize=null)
  else()
    # A GPU refuses a misaligned access. This check needs no sanitizer library.
    list(APPEND options -fsanitize=alignment -fsanitize-undefined-trap-on-error)
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target}
                              PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}")
  target_include_directories(${target} BEFORE PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include)
  target_link_libraries(${target} PUBLIC faceveil_simt)
endfunction()

faceveil_test(simt_test SOURCES tests/runtime_test.cpp tests/stream_faults_test.cpp)
faceveil_simt_sources(simt_test ${CMAKE_CURRENT_SOURCE_DIR}/tests/kernel_faults_test.cu
                                ${CMAKE_CURRENT_SOURCE_DIR}/tests/launch_test.cu)
