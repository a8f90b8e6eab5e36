add_executable(faceveil-puf command_line.cpp commands.cpp main.cpp results.cpp)
target_link_libraries(faceveil-puf
                      PRIVATE faceveil::authority faceveil_cli nlohmann_json::nlohmann_json)
target_compile_options(faceveil-puf PRIVATE ${program_options})
