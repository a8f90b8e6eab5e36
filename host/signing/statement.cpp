#include "host/signing/statement.hpp"

#include "host/base/fields.hpp"
#include "host/base/sha256.hpp"
#include "host/recording/layout.hpp"

namespace faceveil::host {

Statement Statement::parse(Bytes body) try {
  // Sums of a few such times cannot overflow.
  const auto check_time = [](std::int64_t time) {
    constexpr std::int64_t kFar = std::int64_t{1} << 58;
    if (time < -kFar || time > kFar) throw Error("a time is impossible");
  };
  Statement statement{take_fields<StatementFields>(body)};
  const StatementFields& fields = statement.fields;
  if (fields.tracks == 0 || fields.tracks > kMaxSignedTracks ||
      body.size() != fields.tracks * sizeof(SampleRange)) {
    throw Error("its length is not what its fields say");
  }
  for (const std::int64_t time :
       {fields.clock, fields.time, fields.key_time == kNoKeyFrame ? 0 : fields.key_time})
    check_time(time);
  while (!body.empty()) {
    const SampleRange& range = statement.ranges.emplace_back(take_fields<SampleRange>(body));
    if (range.timescale == 0 || range.timescale > INT32_MAX)
      throw Error("a time scale is impossible");
    check_time(range.first_time);
    check_time(range.last_time);
  }
  return statement;
} catch (const Error& error) {
  throw Refused(fmt::format("a signed statement is malformed: {}", error.what()));
}

std::vector<std::uint8_t> Statement::body() const {
  StatementFields counted = fields;
  counted.tracks = static_cast<std::uint16_t>(ranges.size());
  std::vector<std::uint8_t> bytes;
  append(bytes, {bytes_of(counted)});
  for (const SampleRange& range : ranges) append(bytes, {bytes_of(range)});
  return bytes;
}

Digest Statement::digest() const { return Sha256().add(body()).finish(); }

Digest signed_part_of(const FrameInfo& frame, bool last) {
  Sha256 hash;
  hash.add(bytes_of(frame.index)).add(bytes_of(frame.width)).add(bytes_of(frame.height));
  hash.add(padded<32>(frame.pixel_format)).add(bytes_of(frame.orientation));
  hash.add(bytes_of(last))
      .add(bytes_of(frame.capture.has_value()))
      .add(bytes_of(fields_of(frame.capture.value_or(Capture()))));
  for (const RecordInfo& record : frame.records) {
    hash.add(bytes_of(record.track))
        .add(bytes_of(record.rect))
        .add(bytes_of(record.shape))
        .add(record.commitment);
  }
  return hash.finish();
}

}  // namespace faceveil::host
