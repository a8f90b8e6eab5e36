// Conceals the faces in a clip with a public key, and restores them with the secret one.
#include <exception>
#include <faceveil/video.hpp>
#include <iostream>
#include <string_view>

int main(int argc, char** argv) {
  const bool haar = argc == 5 && std::string_view(argv[4]) == "haar";
  if (argc != 4 && !haar) {
    std::cerr << "Usage: round-trip INPUT CONCEALED.mp4 RESTORED.mkv [haar]\n";
    return 2;
  }
  try {
    faceveil::capture_ffmpeg_log();
    faceveil::Engine engine;
    // A real program would save() the pair, and give the camera only the public half.
    const auto key = faceveil::SecretKey::generate(faceveil::Scheme::MlKem768);

    // YuNet is downloaded at first use. Haar needs no model, but misses more faces.
    const auto detector = haar ? faceveil::Detector::Haar : faceveil::Detector::YuNet;
    const faceveil::Observer observer = {
        .warn = [](const std::string& text) { std::cerr << text << '\n'; }};

    // Lossless both ways, so that every restored frame equals the input's.
    const auto sealed = faceveil::encrypt_video(
        engine, {key.public_key()}, argv[1], {argv[2]},
        {.detection = {detector}, .encoding = {.lossless = true}}, observer);
    const auto opened = faceveil::decrypt_video(engine, {key}, argv[2], {argv[3]},
                                                {.encoding = {.lossless = true}});

    std::cout << "Concealed " << sealed.faces << " faces and restored " << opened.faces << ", on "
              << engine.hardware() << ".\n";
    if (sealed.shortfall.empty()) return 0;
    std::cerr << "The input is not whole: " << sealed.shortfall << '\n';
    return 4;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
