find_package(GTest REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

# What follows it is built as in the main build, so ccache has it from there.
macro(faceveil_stop_instrumenting)
  get_directory_property(options COMPILE_OPTIONS)
  list(REMOVE_ITEM options ${instrumentation})
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
endmacro()
if(FACEVEIL_SANITIZE_THREADS)
  faceveil_stop_instrumenting()
endif()

add_library(faceveil_test_support STATIC support/files.cpp support/process.cpp)
target_compile_definitions(faceveil_test_support PRIVATE FACEVEIL_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(faceveil_test_support PUBLIC GTest::gmock)

# faceveil_test(NAME [DRIVER] [SLOW regex...] SOURCES file... LIBRARIES target...): a GoogleTest
# program, whose tests CTest knows under the label of their folder. Those that SLOW matches are
# labelled `slow` too. A DRIVER only calls the programs and libraries, so its own sources are not
# optimised.
function(faceveil_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "DRIVER" "" "SLOW;SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  # Tests spend their time in the code under test, and compile in half the time at -O1.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  if(arg_DRIVER)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} faceveil_test_support GTest::gmock_main)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  gtest_discover_tests(${name} TEST_PREFIX ${name}/ NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${folder})
  if(arg_SLOW)
    # The names are known only when CTest runs.
    list(JOIN arg_SLOW | slow)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake)
    file(WRITE ${script} "list(FILTER ${name}_TESTS INCLUDE REGEX [[${slow}]])\n"
                         "set_tests_properties(\${${name}_TESTS} PROPERTIES LABELS [[slow;${folder}]])\n")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
  endif()
endfunction()

# faceveil_constant_time_test(NAME CHECK LEAK [VALGRIND-OPTION]...): a program of the folder's
# constant_time.cpp, and its two tests. Valgrind cannot run a sanitized program.
function(faceveil_constant_time_test name check leak)
  if(FACEVEIL_SANITIZE)
    return()
  endif()
  find_program(VALGRIND valgrind REQUIRED)
  add_executable(${name} constant_time.cpp ${PROJECT_SOURCE_DIR}/tests/support/constant_time.cpp)
  target_link_libraries(${name} PRIVATE faceveil_private faceveil_test_support)
  set(memcheck ${VALGRIND} --quiet --error-exitcode=99 ${ARGN} $<TARGET_FILE:${name}>)
  add_test(NAME constant_time/${check} COMMAND ${memcheck})
  add_test(NAME constant_time/${leak} COMMAND ${memcheck} leak)
  set_tests_properties(constant_time/${leak} PROPERTIES
                       PASS_REGULAR_EXPRESSION "depends on uninitialised value")
endfunction()

# The toolkit's headers serve the stand-in and the interpreter, even in a build without CUDA.
find_program(FACEVEIL_TEST_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc)
set(FACEVEIL_TOOLKIT_HEADERS "")
if(FACEVEIL_TEST_NVCC)
  file(REAL_PATH ${FACEVEIL_TEST_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit_bin)
  set(FACEVEIL_TOOLKIT_HEADERS ${toolkit_bin}/../include/cccl ${toolkit_bin}/../include)
endif()

add_subdirectory(simt)
if(FACEVEIL_HAS_SIMT)
  # The CUDA back end on the stand-in. A program that links these objects leaves the library's own
  # CUDA code in its archive, and so finds the stand-in's devices.
  add_library(faceveil_simt_backend OBJECT)
  get_target_property(kernels faceveil_kernels FACEVEIL_CUDA_SOURCES)
  get_target_property(bench_kernels faceveil_bench_kernels FACEVEIL_CUDA_SOURCES)
  faceveil_simt_sources(faceveil_simt_backend ${kernels} ${bench_kernels}
                        ${PROJECT_SOURCE_DIR}/host/runtime/cuda_api.cpp)
  target_compile_definitions(faceveil_simt_backend INTERFACE FACEVEIL_HAS_SIMT)
  target_link_libraries(faceveil_simt_backend PUBLIC faceveil_private)
  set(simt_backend faceveil_simt_backend)
endif()

# The CUDA kernels above are sanitized. What follows is the tests' own code.
if(FACEVEIL_SANITIZE AND NOT FACEVEIL_FUZZ)
  faceveil_stop_instrumenting()
  add_compile_definitions(FACEVEIL_SANITIZE)
endif()

add_subdirectory(templates)
add_subdirectory(idface)
add_subdirectory(puf)
add_subdirectory(picture)
add_subdirectory(yunet)
add_subdirectory(kernels)
add_subdirectory(ptx)
add_subdirectory(host)
add_subdirectory(fuzz)
add_subdirectory(gallery)
add_subdirectory(match)
add_subdirectory(bench)
if(FACEVEIL_SERVICE)
  add_subdirectory(service)
endif()
if(FACEVEIL_VIDEO)
  add_subdirectory(pipeline)
  add_subdirectory(apps)
  add_subdirectory(photos)
  add_subdirectory(haar)
  add_subdirectory(package)
  if(FACEVEIL_HAS_SIMT)
    add_subdirectory(gpu)
    add_subdirectory(device-frames)
  endif()
endif()
