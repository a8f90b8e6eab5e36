// Conceals the faces in a video or a photo, and restores them. docs/formats/ describes the files.
//
// An input is a file, "-" for the standard input, a named pipe, a V4L2 device or a URL. Every call
// throws the types of error.hpp, and then leaves no output, except one that opens and could not be
// made again: see Output. FFmpeg and OpenCV each get as many threads as the engine has;
// OpenCV's number holds for the whole process, as do libvips's one thread and its lack of a cache.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/engine.hpp"
#include "faceveil/keys.hpp"
#include "faceveil/packet.hpp"
#include "faceveil/regions.hpp"
#include "faceveil/signing.hpp"

namespace faceveil {

// docs/detection.md describes them.
enum class Detector {
  Auto,    // by the model's kind; with none, YuNet, which is downloaded at first use
  Haar,    // cascades on the engine
  OpenCv,  // one cascade in cv::CascadeClassifier
  YuNet,
  None,
};

// "auto", "haar", "opencv", "yunet" or "none".
std::string_view name(Detector detector);

// The same pixels of the upright picture in every frame. It may reach past the picture's edges.
using Zone = Rect;

inline constexpr int kDefaultMinFace = 12;
inline constexpr double kDefaultMargin = 0.25, kMaxMargin = 2;

// "rectangle" or "ellipse".
std::string_view name(MaskShape shape);

struct DetectionOptions {
  Detector detector = Detector::Auto;
  std::filesystem::path model;             // a cascade, or a YuNet; empty means the detector's own
  int min_face = 0;                        // in pixels; 0 means kDefaultMinFace
  std::vector<Zone> keep;                  // a face that lies in one is left visible
  MaskShape shape = MaskShape::Rectangle;  // of the faces that are found
  double margin = kDefaultMargin;          // added on each side, as a share of the face's size
  bool operator==(const DetectionOptions&) const = default;
};

enum class Mask {
  Solid,     // black
  Noise,     // bytes of the face's own ciphertext
  Blur,      // made from the face, and so leaks it
  Pixelate,  // likewise
};

// How a face's pixels are coded before they are sealed.
enum class FaceCoding {
  Raw,
  Lossless,  // FFV1
  Lossy,     // JPEG; lossless where that cannot hold the pixel format
};

// "raw", "lossless" or "lossy".
std::string_view name(FaceCoding coding);

// How the visible picture is coded.
struct EncoderOptions {
  bool lossless = false;
  // FFmpeg's name. Empty means h264_nvenc where it can serve, and otherwise libx264, or FFV1 for
  // lossless Matroska.
  std::string encoder;
  std::optional<double> crf;  // 18 if the encoder has the setting
  std::string preset;         // veryfast for x264 and x265
};

// A recording has its name from its first fragment on, so that it opens after a crash. It also
// stays after a failed write, and after any failure if its input cannot be read again. Restored
// files have mode 0600.
//
// An older file is deleted only once the new one is whole. Otherwise it keeps its name, or stays
// beside the new one as NAME.older-N.EXT, with a warning.
struct Output {
  std::filesystem::path path;  // "-" is the standard output
  bool overwrite = false;      // an input or a key file is never replaced
  // For FolderRun. The file then has no name until it is closed, and this has been shown where it
  // can be read. It may throw, and returns whether an older file must be kept.
  std::function<bool(const std::filesystem::path& contents, bool whole)> before_naming = {};
};

// docs/live.md describes them.
struct InputOptions {
  std::string format;                           // FFmpeg's demuxer or device; empty means detect
  std::map<std::string, std::string> settings;  // its options, and those of the protocol
  bool live = false;                            // cameras and endless URLs are live anyway
  double timeout_seconds = 10;                  // after which a silent camera or URL has dropped
  std::optional<double> reconnect_seconds;      // how long to try after a drop; by default for ever
  // In PEM, and trusted in place of the system's authorities: the server's own, or its issuer's.
  std::filesystem::path certificate;
  bool insecure = false;  // any server is accepted, and so may get the password
};

class Person;

struct EncryptOptions {
  DetectionOptions detection;
  RegionList regions;         // concealed as given, beside the faces that are found
  std::vector<Zone> conceal;  // likewise; both win over DetectionOptions::keep
  Mask mask = Mask::Solid;
  EncoderOptions encoding;
  std::optional<FaceCoding> faces;  // by default lossless
  InputOptions input;
  std::optional<double> duration_seconds;  // the recording ends after so long
  std::optional<double> segment_seconds;   // numbered files of this length, each with its secret
  bool keep_location = false;
  std::optional<SigningKey> sign;
  // The same coded picture, live and with no sealed data. Neither can delay the recording, but a
  // file is then read no faster than it plays.
  std::string publish;        // an rtsp, rtmp or srt URL, which gets the sound too
  std::filesystem::path hls;  // NAME.m3u8, with its last few segments beside it
  // Each stays visible wherever a face is surely theirs. The input is read twice, so it must be a
  // file. `regions` and `conceal` win.
  std::vector<Person*> keep_people;
};

struct DecryptOptions {
  EncoderOptions encoding;
  std::vector<std::uint32_t> tracks;  // only these are restored; empty means all
  std::optional<Output> sheet;        // a PNG picture with one face of each restored track
  bool keep_going = false;            // what has been altered stays concealed, and is counted
  // In place of `tracks`: only this person's faces are restored. The input is read twice, so it
  // must be a file. Throws PersonAbsent if there are none.
  Person* person = nullptr;
  TimeRange range;  // only the faces in it are restored
};

struct Progress {
  std::uint64_t frames = 0;
  std::uint64_t expected_frames = 0;  // an estimate; 0 if the input does not tell
  std::uint64_t bytes = 0;            // of the output so far
  double video_seconds = 0;           // that those frames last
  std::uint64_t faces = 0;            // in those frames
};

// A concealed frame, upright and reduced, as rows of red, green and blue bytes.
struct Preview {
  std::uint32_t width = 0, height = 0;
  std::span<const std::uint8_t> pixels;
};

// Each may be empty, and may be called on any thread.
struct Observer {
  // Told of whatever is dropped or converted.
  std::function<void(const std::string&)> warn;
  // Called after each frame, in order. It may throw to stop the run.
  std::function<void(const Progress&)> progress;
  // Asked often, on several threads at once; once true it must stay so. A recording is then closed:
  // as complete, unless its input is a file with more to read. Opening a file throws Error, and
  // opening a stream ends within seconds.
  std::function<bool()> stop;
  // Shown up to 40 frames a second while encrypting. The run waits for it.
  std::function<void(const Preview&)> preview;
};

// A face that was given up away from the picture's edges, and so may still be there.
struct LostTrack {
  std::uint32_t track = 0;
  std::uint64_t frame = 0;  // the first in which it is not concealed
  double seconds = 0;       // that frame's time
  Rect rect;                // where it was, in the upright picture
};

// A time in which a live input was away. The recording carries on without a pause.
struct Outage {
  double at_seconds = 0;  // from the start of the first file
  double seconds = 0;
  std::optional<WallTime> end;  // by the camera's clock
};

// Which file of which run a signed recording is. See `check_series`.
struct SeriesPlace {
  std::string series;  // the run's random id
  std::uint32_t segment = 0;
  std::uint64_t name = 0;  // a hash of the file's, as it was written; 0 if the run had only one
  bool is_last = false;    // it says that no file follows
  bool expires = false;    // it says that its camera's oldest segments get deleted
  // If the file has its start, the digest of the statement before; if its end, that of its last.
  std::optional<std::string> follows, ends_with;
};

// What a signature vouches for.
struct Authenticity {
  Signer signer;                        // empty if no frame is signed
  std::uint64_t first = 0, frames = 0;  // in these, picture, sound and rectangles are the signer's
  // By the signer's clock: when the first and the last were taken, or else when they were signed.
  WallTime from, until;
  bool faces_checked = false;        // with a secret key, against their commitments
  std::optional<SeriesPlace> place;  // of a recording
};

// Why the face in a sealed rectangle cannot be compared with a person's.
enum class Obstacle {
  NoFace,  // none that is clear, and about as large as the rectangle
  TooSmall,
  SecondFace,  // which no other mask would hide
};

struct PersonTrack {
  std::uint32_t track = 0;
  std::uint64_t faces = 0, restored = 0;
  std::uint64_t first_frame = 0, last_frame = 0;  // of those that were restored
  std::uint64_t overlapped = 0;                   // of those, with another's mask over their middle
  // The median of the restored faces, or else of the compared ones. With neither, the usual cause.
  std::optional<double> similarity;
  std::optional<Obstacle> obstacle;
  std::optional<double> highest;  // of all the compared faces
  bool close = false;             // none was restored, but one came near the threshold or passed it
};

struct PersonReport {
  double threshold = 0;
  std::vector<PersonTrack> tracks;  // all of the recording's, by number
};

struct StageReport {
  // decode, detect, seal, mask and encode; or decode, open, paste and encode
  std::string name;
  // cpu, cuda, nvdec or nvenc; or both, as in nvdec+cpu, if the stage moved during the run
  std::string place;
  double seconds = 0;  // that a thread spent on it, waits for the card included; stages overlap
};

struct VideoSummary {
  Scheme scheme = Scheme::NewHope1024;
  Extent extent;             // the frames that were processed
  std::uint64_t faces = 0;   // rectangles, over all frames, unless they are withheld
  std::uint64_t tracks = 0;  // different numbers, 0 aside: about one for each person in each shot
  std::uint64_t frames_with_faces = 0;
  std::uint32_t width = 0, height = 0;  // of the first frame, upright
  std::string pixel_format;             // of the first frame's faces
  double video_seconds = 0;
  std::uint64_t bytes = 0;  // of the output, or of the input if there is no output
  // What the input lacks, as a clause; empty if it is whole. Everything intact was processed.
  std::string shortfall;
  std::vector<std::filesystem::path> outputs;  // the videos that were written
  std::vector<StageReport> stages;             // those that ran
  // Of a concealed photo, which counts as one frame: "heic", say. Empty for a recording.
  std::string original_extension;
  std::optional<WallTime> start;     // of a live input, by the camera's clock
  std::uint64_t dropped_frames = 0;  // of a live input: those that came while the run was behind
  std::vector<Outage> outages;
  std::uint64_t derived_faces = 0, withheld_faces = 0;  // see FaceState
  bool is_derived_photo = false;  // it seals a picture of some faces, in its original's place
  bool claims_signature = false;  // which nothing but `authenticity` vouches for
  std::optional<Authenticity> authenticity;  // from authenticate_video

  // From encrypt_video only. The detector is the one that ran, so never Auto.
  std::optional<Detector> detector;
  std::string searched_for;  // in words; empty under Detector::None
  std::optional<FaceCoding> face_coding;
  std::vector<LostTrack> lost_tracks;
  std::uint64_t kept_faces = 0;  // left visible for EncryptOptions::keep_people, over all frames
  bool live = false;
  std::vector<std::string> omitted;  // what the source has and the recording lacks, in words

  // With DecryptOptions::keep_going: the first thing that was refused, or empty if nothing was.
  std::string refusal;
  std::uint64_t damaged_faces = 0;
  std::uint64_t damaged_frames = 0;  // none of whose faces could be opened

  std::optional<PersonReport> person;  // with DecryptOptions::person
};

// Downloads the detector's model if it is missing, as encrypt_video would. Throws Error if it
// cannot be had, so that a run over many inputs can fail once, before the first.
void prepare_detector(const DetectionOptions& options, const Observer& observer = {});

// Writes an MP4 file that shows `input` with its faces masked, and holds them sealed. For an output
// named .jpg or .png it writes such a picture, which holds all of the input's file sealed.
[[nodiscard]] VideoSummary encrypt_video(Engine& engine, const std::vector<PublicKey>& recipients,
                                         const std::filesystem::path& input, const Output& output,
                                         const EncryptOptions& options = {},
                                         const Observer& observer = {});

// Writes a recording with its faces restored: as MP4, QuickTime, Matroska or, for one frame, a
// picture, by the output's name; as Matroska to the standard output. With an empty path it writes
// only the sheet. A concealed photo gives its original file under that one's extension, and
// otherwise the picture.
[[nodiscard]] VideoSummary decrypt_video(Engine& engine, std::vector<SecretKey> keys,
                                         const std::filesystem::path& input, const Output& output,
                                         const DecryptOptions& options = {},
                                         const Observer& observer = {});

// Makes every check that decrypt_video makes, and writes nothing.
[[nodiscard]] VideoSummary verify_video(Engine& engine, std::vector<SecretKey> keys,
                                        const std::filesystem::path& input, bool keep_going = false,
                                        const Observer& observer = {});

// Reads what a recording shows without a key, and so authenticates nothing.
[[nodiscard]] VideoSummary inspect_video(const std::filesystem::path& input,
                                         const std::function<void(const Region&)>& each_face = {});

// Whether it is a file that holds a sealed photo, intact or not.
[[nodiscard]] bool is_concealed_photo(const std::filesystem::path& path);

// The rectangles that encrypt_video would conceal. It writes nothing.
[[nodiscard]] VideoSummary detect_video(Engine& engine, const std::filesystem::path& input,
                                        const DetectionOptions& options,
                                        const std::function<void(const Region&)>& each_face,
                                        const Observer& observer = {});

// Where a stage of a default run over H.264 would be, and if that is the CPU, why.
struct StagePlan {
  std::string name, place;  // as in StageReport
  std::string reason;
};
// For the GPU with that number, whose NVDEC and NVENC it tests. Throws Error if it is unusable.
[[nodiscard]] std::vector<StagePlan> plan_stages(int device);

// How messages name an input. Of a URL that is only the scheme, the host and the port, since any
// other part may hold a password.
std::string display_name(const std::filesystem::path& input);

// Keeps FFmpeg from printing, for the whole process. Its complaints go into exceptions instead.
// Without this, its own log may show a URL in full. Either way the first input that is opened sets
// FFmpeg's log callback, since only the log tells that some inputs were cut short.
void capture_ffmpeg_log();

}  // namespace faceveil
