add_library(faceveil_core STATIC
  base/clock.cpp
  base/core_dumps.cpp
  base/csv.cpp
  base/gcm.cpp
  base/hashing.cpp
  base/input.cpp
  base/name_lock.cpp
  base/output.cpp
  base/pending_file.cpp
  base/posix.cpp
  base/printable.cpp
  base/sha256.cpp
  base/table.cpp
  detect/haar/cascade.cpp
  detect/haar/detector.cpp
  detect/haar/device_cascades.cpp
  detect/haar/gpu_scan.cpp
  detect/haar/grouping.cpp
  detect/haar/plan.cpp
  detect/haar/synthetic.cpp
  detect/yunet/detector.cpp
  detect/yunet/device_network.cpp
  detect/yunet/gpu_batches.cpp
  detect/yunet/network_builder.cpp
  detect/yunet/self_test.cpp
  devices.cpp
  gallery/hamming/device_key.cpp
  gallery/hamming/masked_protocol.cpp
  gallery/hamming/resident_gallery.cpp
  gallery/hamming/ring_cipher.cpp
  gallery/hamming/self_test.cpp
  gallery/hamming/template_cipher.cpp
  gallery/hamming/templates.cpp
  gallery/idface/budget.cpp
  gallery/idface/column_cipher.cpp
  gallery/idface/cpu_scan.cpp
  gallery/idface/device_key.cpp
  gallery/idface/gpu_scan.cpp
  gallery/idface/masking.cpp
  gallery/idface/self_test.cpp
  gallery/idface/ternary.cpp
  gallery/top_k.cpp
  keys/gallery_keys.cpp
  keys/key_core.cpp
  keys/key_file.cpp
  keys/key_lock.cpp
  keys/key_text.cpp
  keys/keys.cpp
  keys/mlkem.cpp
  keys/newhope_keys.cpp
  keys/xwing.cpp
  picture/pyramid.cpp
  picture/self_test.cpp
  picture/surface.cpp
  recording/group_batch.cpp
  recording/group_cipher.cpp
  recording/group_device.cpp
  recording/layout.cpp
  recording/mlkem_suite.cpp
  recording/newhope_suite.cpp
  recording/opener.cpp
  recording/plain_frame.cpp
  recording/ratchet.cpp
  recording/sealed_photo.cpp
  recording/sealer.cpp
  recording/secret.cpp
  recording/sequence.cpp
  runtime/buffer.cpp
  runtime/device.cpp
  runtime/engine.cpp
  runtime/scheduler.cpp
  runtime/timeline.cpp
  signing/certificate.cpp
  signing/keys.cpp
  signing/signed_message.cpp
  signing/statement.cpp)
add_library(faceveil::core ALIAS faceveil_core)
target_include_directories(faceveil_core PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(faceveil_core PUBLIC cxx_std_20)
target_link_libraries(faceveil_core PRIVATE faceveil_kernels fmt::fmt TBB::tbb Threads::Threads)

# For the project's own code that includes the private headers.
add_library(faceveil_private INTERFACE)
target_link_libraries(faceveil_private INTERFACE faceveil_core faceveil_kernels fmt::fmt TBB::tbb)

# A test can put the stand-in in their place only if they are whole members of the archive.
set_source_files_properties(runtime/cuda_api.cpp runtime/cuda_stub.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
if(FACEVEIL_HAS_CUDA)
  target_sources(faceveil_core PRIVATE runtime/cuda_api.cpp)
  set_source_files_properties(runtime/cuda_api.cpp PROPERTIES
                              INCLUDE_DIRECTORIES "${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}")
  target_link_libraries(faceveil_core PRIVATE faceveil_cudart)
else()
  target_sources(faceveil_core PRIVATE runtime/cuda_stub.cpp)
endif()

add_subdirectory(gallery)
add_subdirectory(puf)
