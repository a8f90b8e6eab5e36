# The one HTTP server that the programs share.
pkg_check_modules(FACEVEIL_HTTP REQUIRED IMPORTED_TARGET cpp-httplib)
add_library(faceveil_http STATIC server.cpp)
target_link_libraries(faceveil_http PUBLIC faceveil::core
                      PRIVATE PkgConfig::FACEVEIL_HTTP OpenSSL::Crypto fmt::fmt)
target_compile_options(faceveil_http PRIVATE -O1)

# faceveil_embed(TARGET FILE...) lets the target #include "FILE.inc", which is a string literal.
function(faceveil_embed target)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
