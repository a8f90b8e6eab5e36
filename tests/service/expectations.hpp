// How the tests of the servers state a failure.
#pragma once

#include <gmock/gmock.h>

#include "tests/service/deployment.hpp"

namespace faceveil::test {

using service::Code;
using ::testing::HasSubstr;

// Of an Outcome: that status and those words, and no result.
MATCHER_P2(FailsWith, status, words, "") {
  return arg.status == status && arg.out.empty() && arg.err.find(words) != std::string::npos;
}

template <class Exception>
auto ThrowsWith(const std::string& words) {
  return ::testing::ThrowsMessage<Exception>(HasSubstr(words));
}

// The code with which a call fails, if it does.
inline std::optional<Code> failure_of(const service::RawChannel& channel, const char* method,
                                      const service::Message& request,
                                      service::Deadline deadline = soon()) {
  try {
    v1::EnrollReply any;
    channel.call(method, request, any, deadline);
    return std::nullopt;
  } catch (const service::CallError& error) {
    return error.code();
  }
}

// For a suite that runs under both kinds of gallery.
inline const auto kBothKinds = testing::Values(GalleryScheme::Kyber512, GalleryScheme::IdFace);
inline std::string scheme_name(const testing::TestParamInfo<GalleryScheme>& scheme) {
  return std::string(name(scheme.param));
}

inline std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

inline void enroll(Gallery& gallery, const Faces& faces) {
  gallery.enroll(faces.rows(), faces.ids, {});
}

// "101": whether each probe matched.
inline std::string verify(Gallery& gallery, const Faces& faces) {
  std::string matches;
  for (const Match& result : gallery.verify(faces.rows(), faces.ids, {})) {
    matches += result.match ? '1' : '0';
  }
  return matches;
}

}  // namespace faceveil::test
