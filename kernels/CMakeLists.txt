# faceveil_kernels(NAME CPU file... SIMD file... CUDA file... STUBS file...) makes the library NAME,
# and NAME_cuda: the CUDA files, or without nvcc the stubs. The tests compile the CUDA files for
# the CPU too, and find them in the property FACEVEIL_CUDA_SOURCES.
function(faceveil_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "CPU;SIMD;CUDA;STUBS")
  add_library(${name} STATIC ${arg_CPU} ${arg_SIMD})
  target_link_libraries(${name} PUBLIC OpenSSL::Crypto ${name}_cuda PRIVATE hwy::hwy)
  target_compile_definitions(${name} PRIVATE ${FACEVEIL_HIGHWAY_TARGETS})
  # Highway includes each of these once for every instruction set.
  set_source_files_properties(${arg_SIMD} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(FACEVEIL_SANITIZE)
    # These checks keep every vector in memory. Loads and stores are still checked.
    set_property(SOURCE ${arg_SIMD} APPEND PROPERTY COMPILE_OPTIONS
                 -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr
                 -fno-sanitize-address-use-after-scope)
  endif()

  list(TRANSFORM arg_CUDA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(TARGET ${name} PROPERTY FACEVEIL_CUDA_SOURCES ${arg_CUDA})
  if(FACEVEIL_HAS_CUDA)
    add_library(${name}_cuda STATIC ${arg_CUDA})
    set_target_properties(${name}_cuda PROPERTIES UNITY_BUILD OFF)
    target_link_libraries(${name}_cuda PRIVATE faceveil_cudart)
    # A spill or a stack frame in one of our own kernels is a warning, or an error under WERROR.
    list(FILTER arg_CUDA EXCLUDE REGEX "mismatches|nearest")
    set_source_files_properties(${arg_CUDA} PROPERTIES
                                COMPILE_OPTIONS -Xptxas=-warn-spills,-warn-lmem-usage)
  else()
    add_library(${name}_cuda STATIC ${arg_STUBS})
  endif()
endfunction()

# SSE4 would add nothing to SSSE3, and the scalable sets cannot keep vectors in arrays.
set(FACEVEIL_HIGHWAY_TARGETS HWY_COMPILE_ALL_ATTAINABLE HWY_WANT_AVX3_DL
    "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
    CACHE INTERNAL "")

# Its hot loops are unrolled already, and -O3 would only take longer to compile.
set_source_files_properties(mlwe/simd.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# The constant-time check links its own in place of this member of the archive.
set_source_files_properties(common/secret.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A workload is a folder. Its name in this list is all that the build needs.
foreach(workload common haar idface mlwe newhope picture seed_search yunet)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${workload}/*.cpp ${workload}/*.cu)
  foreach(file IN LISTS files)
    if(file MATCHES "/simd.cpp$")
      list(APPEND simd ${file})
    elseif(file MATCHES "/cuda_stub.cpp$")
      list(APPEND stubs ${file})
    elseif(file MATCHES "[.]cu$")
      list(APPEND cuda ${file})
    else()
      list(APPEND cpu ${file})
    endif()
  endforeach()
endforeach()
faceveil_kernels(faceveil_kernels CPU ${cpu} SIMD ${simd} CUDA ${cuda} STUBS ${stubs})

if(FACEVEIL_PROGRAMS OR FACEVEIL_TESTS)
  faceveil_kernels(faceveil_bench_kernels SIMD newhope/bench/simd.cpp CUDA newhope/bench/cuda.cu
                   STUBS newhope/bench/cuda_stub.cpp)
  target_link_libraries(faceveil_bench_kernels PUBLIC faceveil_kernels)
endif()
