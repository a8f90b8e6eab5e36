add_library(faceveil_core STATIC
  engine/batch.cpp
  engine/buffer.cpp
  engine/cipher.cpp
  engine/discovery.cpp
  engine/engine.cpp
  engine/self_test.cpp
  files/input.cpp
  files/name_lock.cpp
  files/output.cpp
  files/pending_file.cpp
  files/posix.cpp
  files/sha256.cpp
  haar/cascade.cpp
  haar/detector.cpp
  haar/gpu_scan.cpp
  haar/grouping.cpp
  haar/plan.cpp
  haar/synthetic.cpp
  idface/budget.cpp
  idface/cipher.cpp
  idface/cpu_scan.cpp
  idface/gpu_work.cpp
  idface/masking.cpp
  idface/self_test.cpp
  idface/ternary.cpp
  kem/mlkem.cpp
  kem/xwing.cpp
  keys/core_dumps.cpp
  keys/gallery_keys.cpp
  keys/gcm.cpp
  keys/hashing.cpp
  keys/key_file.cpp
  keys/key_lock.cpp
  keys/key_text.cpp
  keys/keys.cpp
  keys/newhope_keys.cpp
  recording/layout.cpp
  recording/mlkem_suite.cpp
  recording/newhope_suite.cpp
  recording/opener.cpp
  recording/plain_frame.cpp
  recording/sealer.cpp
  recording/secret.cpp
  recording/sequence.cpp
  templates/cipher.cpp
  templates/resident_gallery.cpp
  templates/self_test.cpp
  templates/shortlist.cpp
  templates/templates.cpp
  text/csv.cpp
  text/printable.cpp
  text/table.cpp)
add_library(faceveil::core ALIAS faceveil_core)
target_include_directories(faceveil_core PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(faceveil_core PUBLIC cxx_std_20)
target_link_libraries(faceveil_core PRIVATE faceveil_kernels fmt::fmt TBB::tbb Threads::Threads)

# For the project's own code that includes the private headers.
add_library(faceveil_private INTERFACE)
target_link_libraries(faceveil_private INTERFACE faceveil_core faceveil_kernels fmt::fmt TBB::tbb)

# The tests compile the same list for the CPU.
set(sources cuda/bandwidth.cpp cuda/device.cpp cuda/haar.cpp cuda/newhope.cpp cuda/runtime.cpp
            cuda/idface.cpp cuda/seed_search.cpp cuda/templates.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(FACEVEIL_CUDA_HOST_SOURCES ${sources} PARENT_SCOPE)

# A test can put the stand-in in their place only if they are whole members of the archive.
set_source_files_properties(${sources} cuda/absent.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(FACEVEIL_HAS_CUDA)
  target_sources(faceveil_core PRIVATE ${sources})
  target_link_libraries(faceveil_core PRIVATE faceveil_cuda_kernels)
else()
  target_sources(faceveil_core PRIVATE cuda/absent.cpp)
endif()

add_subdirectory(gallery)
add_subdirectory(puf)
