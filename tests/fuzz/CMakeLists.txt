option(FACEVEIL_FUZZ "Link the fuzz targets with libFuzzer, as scripts/fuzz does" OFF)

if(FACEVEIL_FUZZ)
  # The kernels take one path whatever their input, so tracing them would only slow the run.
  target_compile_options(faceveil_kernels PRIVATE -fno-sanitize=fuzzer-no-link)
  # Clang needs many minutes to sanitize the unrolled SIMD ones; the preset `sanitize` covers them.
  get_target_property(sources faceveil_kernels SOURCES)
  list(FILTER sources INCLUDE REGEX /simd.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/)
  set_property(SOURCE ${sources} TARGET_DIRECTORY faceveil_kernels
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()

set(targets keys packets questions tables)
set(libraries_questions faceveil::gallery)
set(libraries_tables faceveil::gallery)
if(FACEVEIL_VIDEO)
  list(APPEND targets cascades containers photos signatures)
  set(libraries_signatures faceveil::video PkgConfig::FACEVEIL_FFMPEG)
  set(libraries_containers faceveil::video PkgConfig::FACEVEIL_FFMPEG)
  set(libraries_photos faceveil::video PkgConfig::FACEVEIL_FFMPEG)
  set(libraries_cascades faceveil::video)
endif()

foreach(target IN LISTS targets)
  set(libraries faceveil_private ${libraries_${target}})
  if(FACEVEIL_FUZZ)
    add_executable(fuzz_${target} ${target}.cpp entry.cpp)
    target_link_libraries(fuzz_${target} PRIVATE ${libraries} faceveil_test_support)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    faceveil_test(fuzz_${target}
      SOURCES ${target}.cpp entry.cpp replay_test.cpp
      LIBRARIES ${libraries})
  endif()
endforeach()
