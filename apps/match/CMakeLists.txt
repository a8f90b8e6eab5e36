# An object library, so that the tests can link the same program against other back ends.
add_library(faceveil_match_app OBJECT
  command_line.cpp
  commands.cpp
  main.cpp
  opening.cpp
  photo_command_line.cpp
  photo_input.cpp
  results.cpp
  describe.cpp
  work.cpp)
target_link_libraries(faceveil_match_app
                      PUBLIC faceveil::gallery faceveil_cli nlohmann_json::nlohmann_json)
# For photo_options.hpp, which needs none of the video library.
target_include_directories(faceveil_match_app PUBLIC ${PROJECT_SOURCE_DIR}/pipeline/include)
target_compile_options(faceveil_match_app PRIVATE ${program_options})

if(FACEVEIL_SERVICE)
  target_sources(faceveil_match_app PRIVATE gateway/body.cpp gateway/command.cpp gateway/gateway.cpp
                 serve/monitoring.cpp serve/servers.cpp serve/signals.cpp
                 service_command_line.cpp service_commands.cpp)
  faceveil_embed(faceveil_match_app gateway/description)
  target_link_libraries(faceveil_match_app PUBLIC faceveil::service faceveil_http OpenSSL::Crypto)
else()
  target_sources(faceveil_match_app PRIVATE service_stub.cpp)
endif()

add_executable(faceveil-match photo_stub.cpp)
target_link_libraries(faceveil-match PRIVATE faceveil_match_app)

# The same program with FFmpeg and OpenCV: see photo_api.hpp.
if(FACEVEIL_VIDEO)
  add_executable(faceveil-match-photos photo_commands.cpp photo_ids.cpp)
  target_link_libraries(faceveil-match-photos PRIVATE faceveil_match_app faceveil::video)
  target_compile_definitions(faceveil-match PRIVATE FACEVEIL_PHOTO_PROGRAM="faceveil-match-photos")
  add_dependencies(faceveil-match faceveil-match-photos)
endif()
