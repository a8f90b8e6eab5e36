find_program(PROTOC protoc REQUIRED)

# The messages are generated while configuring, so that clang-tidy needs no build.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(protos health.proto matching.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos} ${PROTOC})
file(MAKE_DIRECTORY ${generated}/new)
execute_process(COMMAND ${PROTOC} --cpp_out=${generated}/new ${protos}
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(file health.pb.cc health.pb.h matching.pb.cc matching.pb.h)
  file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
endforeach()

add_library(faceveil_service STATIC
  attempt_limiter.cpp
  batcher.cpp
  certificates.cpp
  endorsement.cpp
  envelope.cpp
  event_log.cpp
  gallery_calls.cpp
  gallery_server.cpp
  gate.cpp
  health_watch.cpp
  identity.cpp
  judge.cpp
  key_client.cpp
  key_server.cpp
  listener.cpp
  protocol.cpp
  remote_gallery.cpp
  remote_rekey.cpp
  rpc.cpp
  served_blocks.cpp
  served_templates.cpp
  ${generated}/health.pb.cc
  ${generated}/matching.pb.cc)
add_library(faceveil::service ALIAS faceveil_service)
# The time goes to the kernels, TLS and SQLite; this code only takes long to optimise.
target_compile_options(faceveil_service PRIVATE -O1)
set_source_files_properties(${generated}/health.pb.cc ${generated}/matching.pb.cc
                            PROPERTIES COMPILE_OPTIONS -w)
target_compile_definitions(faceveil_service PRIVATE GRPC_USE_PROTO_LITE)
target_include_directories(faceveil_service PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(faceveil_service
                      PUBLIC faceveil::gallery
                      PRIVATE faceveil_messages faceveil_private
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                              OpenSSL::Crypto PkgConfig::FACEVEIL_GRPC)

# For the project's own code that speaks the protocol itself.
add_library(faceveil_messages INTERFACE)
target_include_directories(faceveil_messages SYSTEM INTERFACE $<BUILD_INTERFACE:${generated}>)
target_link_libraries(faceveil_messages INTERFACE PkgConfig::FACEVEIL_PROTOBUF)
