#include "apps/video/recording_options.hpp"

#include <array>
#include <charconv>

#include "apps/video/option_kinds.hpp"

namespace faceveil::cli {
namespace {

void add_signing(CLI::App& command, Request& request) {
  CLI::Option* sign =
      add_file(command, "--sign", request.sign, "Sign with this mldsa44 key, or a device's")
          ->type_name("NAME.key");
  add_file(command, "--sign-certificate", request.sign_certificate,
           "That key's certificate (default: NAME.cert, if there is one)")
      ->needs(sign);
  add_file(command, "--passphrase-file", request.passphrase_file,
           "Its first line unlocks that key (default: ask on the terminal)")
      ->needs(sign);
}

void add_live(CLI::App& command, Request& request) {
  EncryptOptions& options = request.encrypt;
  const auto add_settings = [&settings =
                                 options.input.settings](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw CLI::ValidationError("--input-option", "it takes KEY=VALUE");
      }
      settings[text.substr(0, equals)] = text.substr(equals + 1);
    }
  };
  for (CLI::Option* option :
       {add_optional(command, "--segment", options.segment_seconds, "SECONDS",
                     "Start a new numbered file, with a new secret, so often"),
        add_optional(command, "--duration", options.duration_seconds, "SECONDS",
                     "Stop after so much video (default: at its end, or at Ctrl-C)"),
        command.add_flag("--preview", request.preview, "Show the concealed picture in a window"),
        command.add_flag("--live", options.input.live,
                         "Drop frames rather than fall behind, as with cameras and streams"),
        add_optional(command, "--reconnect", options.input.reconnect_seconds, "SECONDS",
                     "After a drop, try for so long (default: for ever)"),
        command
            .add_option("--timeout", options.input.timeout_seconds,
                        "A camera or URL that is silent for so long has dropped (default: 10)")
            ->type_name("SECONDS"),
        command
            .add_option_function<std::string>(
                "--certificate",
                [&options](const std::string& path) { options.input.certificate = path; },
                "Trust this certificate, the server's own or its issuer's")
            ->check(CLI::ExistingFile.description(""))
            ->type_name("FILE.pem"),
        command
            .add_flag("--insecure", options.input.insecure,
                      "Accept any server, though it may then get the password")
            ->excludes("--certificate"),
        add_file(command, "--password-file", request.password_file,
                 "Its first line is the URL's password, or USER:PASSWORD"),
        command.add_option("--input-format", options.input.format, "FFmpeg's demuxer or device")
            ->type_name("NAME"),
        command
            .add_option_function<std::vector<std::string>>("--input-option", add_settings,
                                                           "One of its options; repeatable")
            ->allow_extra_args(false)
            ->type_name("KEY=VALUE")}) {
    option->group("Cameras and streams");
  }
}

void add_live_outputs(CLI::App& command, Request& request) {
  CLI::Option* publish =
      command
          .add_option("--publish", request.encrypt.publish,
                      "Send the concealed picture to this RTSP, RTMP or SRT server")
          ->type_name("URL");
  for (CLI::Option* option :
       {publish,
        add_file(command, "--publish-password-file", request.publish_password_file,
                 "Its first line is that URL's password, or USER:PASSWORD")
            ->needs(publish),
        command
            .add_option_function<std::string>(
                "--hls", [&request](const std::string& path) { request.encrypt.hls = path; },
                "Keep its last few seconds as this HLS playlist")
            ->type_name("FILE.m3u8")}) {
    option->group("Live outputs, beside the recording");
  }
}

void add_zones(CLI::App& command, const std::string& flag, std::vector<Zone>& zones,
               const std::string& description) {
  const auto parse = [flag, &zones](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::vector<std::string> fields = CLI::detail::split(text, ',');
      std::array<std::uint32_t, 4> values{};
      bool valid = fields.size() == values.size() && !text.ends_with(',');
      for (std::size_t index = 0; valid && index < values.size(); ++index) {
        const std::string field = CLI::detail::trim_copy(fields[index]);
        const char* end = field.data() + field.size();
        const auto [rest, error] = std::from_chars(field.data(), end, values[index]);
        valid = error == std::errc() && rest == end;
      }
      if (!valid) {
        throw CLI::ValidationError(flag, "'" + text + "' is not X,Y,W,H in whole pixels from 0");
      }
      zones.push_back({values[0], values[1], values[2], values[3]});
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, parse, description + "; repeatable")
      ->allow_extra_args(false)
      ->type_name("X,Y,W,H");
}

}  // namespace

void add_encoding(CLI::App& command, EncoderOptions& encoding) {
  command.add_flag("--lossless", encoding.lossless, "Code the picture without loss");
  command
      .add_option("--encoder", encoding.encoder,
                  "FFmpeg's video encoder, such as libx265 (default: h264_nvenc on a GPU that has "
                  "it, or libx264)")
      ->type_name("NAME");
  add_optional(command, "--crf", encoding.crf, "N", "Quality; lower is better (default: 18)")
      ->check(CLI::Range(0.0, 63.0).description(""));
  command
      .add_option("--preset", encoding.preset,
                  "The encoder's speed (default for x264 and x265: veryfast)")
      ->type_name("NAME");
}

void add_detection(CLI::App& command, DetectionOptions& detection) {
  std::map<std::string, Detector> detectors;
  for (Detector detector :
       {Detector::Auto, Detector::Haar, Detector::OpenCv, Detector::YuNet, Detector::None}) {
    detectors.emplace(name(detector), detector);
  }
  add_choice(command, "--detector", detection.detector, detectors,
             "How faces are found (default: yunet, which is downloaded at first use)");
  command
      .add_option_function<std::string>(
          "--model", [&detection](const std::string& path) { detection.model = path; },
          "A YuNet (.onnx), or a cascade in OpenCV's XML format")
      ->check([](const std::string& path) { return path.empty() ? "the name is empty" : ""; })
      ->type_name("FILE");
  command
      .add_option("--min-face", detection.min_face,
                  "The width of the smallest face (default: 12); larger is faster")
      ->check(CLI::Range(8, static_cast<int>(kMaxPictureSide)).description(""))
      ->type_name("PIXELS");
  add_choice(command, "--shape", detection.shape,
             std::map<std::string, MaskShape>{{"rectangle", MaskShape::Rectangle},
                                              {"ellipse", MaskShape::Ellipse}},
             "Of the masks on the faces that are found (default: rectangle)");
  command
      .add_option("--margin", detection.margin,
                  "Added on each side, as a share of the face's size (default: 0.25)")
      ->type_name("SHARE");
}

std::map<std::string, Mask> mask_names() {
  return {{"solid", Mask::Solid},
          {"noise", Mask::Noise},
          {"blur", Mask::Blur},
          {"pixelate", Mask::Pixelate}};
}

void add_face_coding(CLI::App& command, std::optional<FaceCoding>& faces) {
  std::map<std::string, FaceCoding> codings;
  for (FaceCoding coding : {FaceCoding::Raw, FaceCoding::Lossless, FaceCoding::Lossy}) {
    codings.emplace(name(coding), coding);
  }
  add_choice(command, "--faces", faces, codings,
             "How faces are coded before sealing (default: lossless)");
}

void add_recording_options(CLI::App& command, Request& request) {
  EncryptOptions& options = request.encrypt;
  add_detection(command, options.detection);
  add_optional(command, "--regions", request.regions_file, "FILE.csv",
               "Conceal these rectangles too; its columns are frame,x,y,w,h");
  add_zones(command, "--conceal", options.conceal, "Conceal this zone in every frame");
  add_zones(command, "--keep", options.detection.keep,
            "Leave the faces in this zone visible; --conceal and --regions win");
  add_choice(command, "--mask", options.mask, mask_names(),
             "What is shown in place of a face (default: solid); blur and pixelate leak it");
  add_face_coding(command, options.faces);
  add_encoding(command, options.encoding);
  command.add_flag("--keep-location", options.keep_location,
                   "Leave the location readable without a key");
  add_signing(command, request);
  add_live(command, request);
  add_live_outputs(command, request);
}

}  // namespace faceveil::cli
