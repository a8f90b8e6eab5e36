if(NOT FACEVEIL_VIDEO OR NOT FACEVEIL_SERVICE)
  message(FATAL_ERROR "The Python package needs FACEVEIL_VIDEO and FACEVEIL_SERVICE")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS
  bridge.cpp calls.cpp frames.cpp gallery.cpp keys.cpp module.cpp photos.cpp planes.cpp
  settings.cpp streams.cpp video.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(_core PRIVATE faceveil::service faceveil::video fmt::fmt)
target_compile_definitions(_core PRIVATE FACEVEIL_VERSION="${PROJECT_VERSION}")
# Other extensions in the process have a CUDA runtime or a protobuf of their own.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core DESTINATION ${SKBUILD_PLATLIB_DIR}/faceveil COMPONENT python)
endif()
