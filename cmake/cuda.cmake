# Decides whether CUDA is built (FACEVEIL_HAS_CUDA), and for which cards.

set(FACEVEIL_HAS_CUDA OFF)
if(NOT FACEVEIL_CUDA)
  return()
endif()

find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc)
set(release "")
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE release)
endif()
if(NOT release MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
  if(NOT FACEVEIL_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "FACEVEIL_CUDA is on, but the PATH has no nvcc 12 or later")
  endif()
  message(NOTICE "The PATH has no nvcc 12 or later: building for the CPU only.")
  unset(CMAKE_CUDA_COMPILER CACHE)
  return()
endif()

# faceveil_architectures(RESULT WORD...) spells out the words `all` and `native`. Only PTX for 7.5
# runs on every card, so that stands in wherever there may be no machine code.
function(faceveil_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known
                  COMMAND_ERROR_IS_FATAL ANY)
  set(chosen "")
  foreach(word IN LISTS ARGN)
    if(word STREQUAL "all")
      # A Jetson runs no other card's machine code, hence 87.
      list(APPEND chosen 75 90)
      foreach(card 80 86 87 100 120)
        if(known MATCHES "sm_${card}\n")
          list(APPEND chosen ${card}-real)
        endif()
      endforeach()
    elseif(word STREQUAL "native")
      execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                      OUTPUT_VARIABLE cards ERROR_QUIET)
      string(REGEX MATCHALL "(^|\n)[0-9]+\\.[0-9]" cards "${cards}")
      list(TRANSFORM cards REPLACE "[\n.]" "")
      if(NOT cards)
        set(cards 75)
      endif()
      foreach(card IN LISTS cards)
        if(card LESS 75 OR NOT known MATCHES "sm_${card}\n")
          set(card 75)
        endif()
        list(APPEND chosen ${card})
      endforeach()
    else()
      list(APPEND chosen ${word})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Unlike CUDAARCHS this variable is not cached, so it holds for one configuration only.
if(DEFINED ENV{FACEVEIL_CUDA_ARCHITECTURES})
  faceveil_architectures(CMAKE_CUDA_ARCHITECTURES $ENV{FACEVEIL_CUDA_ARCHITECTURES})
elseif(CMAKE_CUDA_ARCHITECTURES STREQUAL "native" OR
       (NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS}))
  # CMake's own `native` would leave the PTX out.
  faceveil_architectures(CMAKE_CUDA_ARCHITECTURES native)
endif()

enable_language(CUDA)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
find_library(FACEVEIL_CUDART libcudart_static.a HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
             DOC "CUDA's static runtime" REQUIRED)
faceveil_import_cudart(${FACEVEIL_CUDART})
set(FACEVEIL_HAS_CUDA ON)

add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
if(FACEVEIL_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xptxas=-Werror>")
endif()
