#pragma once

#include <stdexcept>

namespace faceveil::ptx {

// The code has done what a GPU does not allow, or what the interpreter does not know.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace faceveil::ptx
