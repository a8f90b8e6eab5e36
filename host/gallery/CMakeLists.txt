# A library of its own, so that only the programs with galleries need SQLite.
add_library(faceveil_gallery STATIC
  attempt_file.cpp
  block_store.cpp
  block_table.cpp
  cohort.cpp
  column_file.cpp
  connections.cpp
  encoding.cpp
  fit.cpp
  gallery_file.cpp
  idface_gallery.cpp
  local_gallery.cpp
  plain.cpp
  questions.cpp
  removals.cpp
  requests.cpp
  schema.cpp
  settings.cpp
  setup.cpp
  sidecar.cpp
  sqlite.cpp
  statistics/calibration.cpp
  statistics/det_plot.cpp
  statistics/error_rates.cpp
  statistics/evaluation.cpp
  statistics/thresholds.cpp
  store.cpp
  tables/csv_cell.cpp
  tables/embeddings.cpp
  tables/header_likeness.cpp
  tables/id_files.cpp
  tables/ids.cpp
  tables/npy.cpp
  tables/number_table.cpp
  tables/pairs.cpp)
add_library(faceveil::gallery ALIAS faceveil_gallery)
target_link_libraries(faceveil_gallery
                      PUBLIC faceveil::core
                      PRIVATE faceveil_private OpenSSL::Crypto SQLite::SQLite3
                              PkgConfig::FACEVEIL_UTF8PROC
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# nlohmann/json is slow to optimise and never hot.
set_source_files_properties(settings.cpp PROPERTIES COMPILE_OPTIONS -O1)
