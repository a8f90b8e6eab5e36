# These need no OpenCV.
set(sources search_test.cpp)
if(FACEVEIL_HAS_SIMT)
  list(APPEND sources streams_test.cpp)
endif()
faceveil_test(haar_test
  SLOW EveryCallFailsInTurn
  SOURCES ${sources} LIBRARIES faceveil_private ${simt_backend})
faceveil_test(haar_allocation_test SOURCES allocation_test.cpp LIBRARIES faceveil_private)

faceveil_test(haar_oracle_test
  SLOW AgreeOnRealFaces
  SOURCES cascade_file_test.cpp oracle_test.cpp
  LIBRARIES faceveil::video faceveil_private faceveil_opencv ${simt_backend})
target_compile_definitions(haar_oracle_test PRIVATE FACEVEIL_CASCADE_DIR="${FACEVEIL_CASCADE_DIR}")
