# What the programs share: options, messages, exit codes and the progress bar.
add_library(faceveil_cli STATIC
  arguments.cpp completion.cpp console.cpp interruption.cpp key_names.cpp manual.cpp outline.cpp
  passphrase.cpp progress.cpp)
target_link_libraries(faceveil_cli PUBLIC faceveil::core CLI11::CLI11 fmt::fmt
                      PRIVATE OpenSSL::Crypto)
target_compile_definitions(faceveil_cli PRIVATE FACEVEIL_VERSION="${PROJECT_VERSION}")
target_compile_options(faceveil_cli PRIVATE ${program_options})
