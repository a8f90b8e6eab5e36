// Stored bytes as plain structs, which have no padding. Integers are little-endian.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "faceveil/error.hpp"
#include "host/base/hashing.hpp"

namespace faceveil::host {

// Both cut it off the front, and throw Error with a clause if there is too little.
inline Bytes take_bytes(Bytes& rest, std::size_t count) {
  if (rest.size() < count) throw Error("it is too short");
  const Bytes front = rest.first(count);
  rest = rest.subspan(count);
  return front;
}

template <class Fields>
Fields take_fields(Bytes& rest) {
  static_assert(std::has_unique_object_representations_v<Fields>);
  Fields fields;
  std::memcpy(&fields, take_bytes(rest, sizeof fields).data(), sizeof fields);
  return fields;
}

template <class Vector>
void append(Vector& bytes, std::initializer_list<Bytes> parts) {
  for (const Bytes part : parts) bytes.insert(bytes.end(), part.begin(), part.end());
}

}  // namespace faceveil::host
