#include "faceveil/evidence.hpp"
#include "pipeline/restore/decrypt.hpp"
#include "pipeline/restore/inspect.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/sign/photo_signature.hpp"
#include "pipeline/sign/signature_check.hpp"

namespace faceveil {

VideoSummary authenticate_video(Engine& engine, const Trust& trust, std::vector<SecretKey> keys,
                                const std::filesystem::path& input, const Observer& observer) try {
  return naming_file(input, [&] {
    if (image::kind_of_file(input)) return authenticate_photo(trust, keys, input);
    if (!keys.empty())
      return verify_with_signature(engine, trust, std::move(keys), input, observer);
    RecordingFile recording(input, observer.stop, av::Demuxer::Edits::Raw);
    SignatureCheck check(recording);
    VideoSummary summary =
        survey(recording, observer, [&](const AVPacket& packet) { check.add(packet); }, {});
    check.conclude(trust, summary);
    return summary;
  });
} catch (const NoFaceTrack& error) {
  throw Refused(std::string(error.what()) + "; so it has no signature");
}

}  // namespace faceveil
