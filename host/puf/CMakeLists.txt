# A device needs only this part, and a benchmark too.
target_sources(faceveil_core PRIVATE
  chip.cpp
  handshake.cpp
  inputs.cpp
  key_pairs.cpp
  messages.cpp
  pem.cpp
  respond.cpp
  search.cpp
  device_search.cpp)

# The authority shares the galleries' use of SQLite, and their rules for names.
add_library(faceveil_authority STATIC authority.cpp registry.cpp)
add_library(faceveil::authority ALIAS faceveil_authority)
target_link_libraries(faceveil_authority PUBLIC faceveil::gallery PRIVATE faceveil_private)
