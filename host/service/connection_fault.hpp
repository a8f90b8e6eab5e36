#pragma once

#include "host/service/identity.hpp"

namespace faceveil::service {

// gRPC has one code for every failure to connect. This tries a handshake of its own, for at most a
// few seconds, and throws the CallError that names the cause.
[[noreturn]] void throw_connection_fault(const std::string& address, const Identity& identity,
                                         Role server);

}  // namespace faceveil::service
