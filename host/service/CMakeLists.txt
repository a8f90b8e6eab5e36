find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# The messages and stubs are generated while configuring, so that clang-tidy needs no build.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(health_options services_namespace=faceveil:)
file(MAKE_DIRECTORY ${generated}/new)
foreach(proto health matching)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${proto}.proto ${PROTOC})
  execute_process(COMMAND ${PROTOC} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${proto}.proto
                          --cpp_out=${generated}/new --grpc_out=${${proto}_options}${generated}/new
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  foreach(file ${proto}.pb.cc ${proto}.pb.h ${proto}.grpc.pb.cc ${proto}.grpc.pb.h)
    file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
  endforeach()
  list(APPEND stubs ${generated}/${proto}.pb.cc ${generated}/${proto}.grpc.pb.cc)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(faceveil_service STATIC ${sources} ${stubs})
add_library(faceveil::service ALIAS faceveil_service)
# The time goes to the kernels, TLS and SQLite; this code only takes long to optimise.
target_compile_options(faceveil_service PRIVATE -O1)
set_source_files_properties(${stubs} PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(faceveil_service PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(faceveil_service
                      PUBLIC faceveil::gallery
                      PRIVATE faceveil_messages faceveil_private
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                              OpenSSL::SSL)

# For the project's own code that speaks the protocol itself.
add_library(faceveil_messages INTERFACE)
target_include_directories(faceveil_messages SYSTEM INTERFACE $<BUILD_INTERFACE:${generated}>)
target_link_libraries(faceveil_messages INTERFACE PkgConfig::FACEVEIL_GRPC PkgConfig::FACEVEIL_PROTOBUF)
target_compile_definitions(faceveil_messages INTERFACE $<BUILD_INTERFACE:GRPC_USE_PROTO_LITE>)
