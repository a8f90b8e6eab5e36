// What the library throws. Each type stands for one exit code of the programs.
//
// A message, like a warning, names a setting in backquotes: `min_face`. Each program spells that in
// its own way.
#pragma once

#include <stdexcept>

namespace faceveil {

// Bad input, or a failure of the disk or the device.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Options that contradict each other or are out of range.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A wrong key, or data that has been altered.
class Refused : public Error {
 public:
  using Error::Error;
};

}  // namespace faceveil
