find_package(SQLite3 REQUIRED)

faceveil_test(gallery_test DRIVER
  SLOW Models/Lfw RemovalLeavesNoByte /Fit[.].*/idface
  SOURCES calibration_test.cpp exports_test.cpp fit_test.cpp frozen_test.cpp gallery_test.cpp idface_files_test.cpp
          idface_test.cpp ids_test.cpp inputs_test.cpp lfw_test.cpp rollback_test.cpp
          store_test.cpp
  LIBRARIES faceveil::gallery fmt::fmt SQLite::SQLite3 Threads::Threads)

faceveil_test(gallery_protocol_test
  SLOW RealFaces
  SOURCES masked_test.cpp vectors_test.cpp
  LIBRARIES faceveil::gallery faceveil_private nlohmann_json::nlohmann_json ${simt_backend})

# A program of its own, since it replaces system calls.
faceveil_test(gallery_crash_test DRIVER
  SLOW IdFaceCrash
  SOURCES idface_crash_test.cpp LIBRARIES faceveil::gallery)
