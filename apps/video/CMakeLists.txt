pkg_check_modules(FACEVEIL_SITE REQUIRED IMPORTED_TARGET tomlplusplus)

# An object library, so that the tests can link the same program against other back ends.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(faceveil_app OBJECT ${sources})
faceveil_embed(faceveil_app review/page)
faceveil_embed(faceveil_app serve/page)
target_link_libraries(faceveil_app PUBLIC faceveil::video faceveil_cli faceveil_http
                                          nlohmann_json::nlohmann_json PkgConfig::FACEVEIL_SITE)
target_compile_options(faceveil_app PRIVATE ${program_options})

add_executable(faceveil)
target_link_libraries(faceveil PRIVATE faceveil_app)
