// The labels of the hashes behind device keys.
#pragma once

#include "host/base/hashing.hpp"

namespace faceveil::host::puf {

inline constexpr Domain kFileDomain = domain("fv puf file");
inline constexpr Domain kDeviceDomain = domain("fv puf device");
inline constexpr Domain kContextDomain = domain("fv puf context");
inline constexpr Domain kCellsDomain = domain("fv puf cells");
inline constexpr Domain kSeedDomain = domain("fv puf seed");
inline constexpr Domain kRejectionDomain = domain("fv puf z");
inline constexpr Domain kSaberSecretDomain = domain("fv puf saber");
inline constexpr Domain kImageDomain = domain("fv puf image");

}  // namespace faceveil::host::puf
