# An object library, so that the tests can link the same program against other back ends.
add_library(faceveil_app OBJECT
  command_line.cpp commands.cpp evaluate.cpp evidence_results.cpp folder_work.cpp main.cpp monitor.cpp
  person_results.cpp preview_window.cpp results.cpp run_results.cpp runs.cpp)
target_link_libraries(faceveil_app PUBLIC faceveil::video faceveil_cli nlohmann_json::nlohmann_json)
# CLI11 and nlohmann/json are slow to optimise, and nothing here is hot.
target_compile_options(faceveil_app PRIVATE -O1)

add_executable(faceveil)
target_link_libraries(faceveil PRIVATE faceveil_app)
