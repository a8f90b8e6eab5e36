# The one HTTP server that the programs share.
pkg_check_modules(FACEVEIL_HTTP REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(FACEVEIL_METRICS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
add_library(faceveil_http STATIC connection.cpp metrics.cpp server.cpp)
target_link_libraries(faceveil_http PUBLIC faceveil::core PkgConfig::FACEVEIL_METRICS
                      PRIVATE PkgConfig::FACEVEIL_HTTP OpenSSL::SSL fmt::fmt)
target_compile_options(faceveil_http PRIVATE ${program_options})

# faceveil_embed(TARGET FOLDER) lets the target #include "FOLDER.inc", which fills an http::PageFiles
# with the folder's files. index.html is served as /.
function(faceveil_embed target folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    string(REPLACE index.html "" name ${name})
    file(READ ${file} text)
    string(APPEND entries "{\"/${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${folder}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
