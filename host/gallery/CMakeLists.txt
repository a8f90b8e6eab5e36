# A library of its own, so that only the programs with galleries need SQLite.
add_library(faceveil_gallery STATIC
  ../base/sqlite.cpp
  backup.cpp
  calibration/calibration.cpp
  calibration/cohort.cpp
  calibration/det_plot.cpp
  calibration/error_rates.cpp
  calibration/evaluation.cpp
  calibration/fit.cpp
  calibration/setup.cpp
  calibration/thresholds.cpp
  check.cpp
  decryptor.cpp
  duplicates.cpp
  encoding.cpp
  file_gallery.cpp
  hamming/index.cpp
  idface/block_store.cpp
  idface/block_table.cpp
  idface/column_file.cpp
  idface/index.cpp
  key_holder.cpp
  plain.cpp
  ranking.cpp
  rekey.cpp
  requests.cpp
  settings.cpp
  store/attempt_file.cpp
  store/connections.cpp
  store/gallery_file.cpp
  store/records.cpp
  store/removals.cpp
  store/rotation.cpp
  store/schema.cpp
  store/sidecar.cpp
  store/store.cpp
  tables/csv_cell.cpp
  tables/embeddings.cpp
  tables/header_likeness.cpp
  tables/id_files.cpp
  tables/ids.cpp
  tables/json.cpp
  tables/json_rows.cpp
  tables/npy.cpp
  tables/npz.cpp
  tables/number_table.cpp
  tables/pairs.cpp
  tables/vector_cells.cpp)
add_library(faceveil::gallery ALIAS faceveil_gallery)
target_link_libraries(faceveil_gallery
                      PUBLIC faceveil::core
                      PRIVATE faceveil_private OpenSSL::Crypto SQLite::SQLite3
                              PkgConfig::FACEVEIL_UTF8PROC PkgConfig::FACEVEIL_ZIP
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# nlohmann/json is slow to optimise and never hot.
set_source_files_properties(settings.cpp tables/json.cpp tables/json_rows.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)
