#include "apps/video/commands.hpp"

#include <algorithm>
#include <filesystem>

#include "apps/common/key_names.hpp"
#include "apps/common/passphrase.hpp"
#include "apps/video/evaluate.hpp"
#include "apps/video/results.hpp"
#include "apps/video/review/command.hpp"
#include "apps/video/runs.hpp"
#include "apps/video/serve/service.hpp"
#include "faceveil/analysis.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {
namespace {

namespace fs = std::filesystem;

// `generate` makes a new key of that kind.
template <class Key, class Generate>
void make_key(const Request& request, Generate generate) {
  const std::string stem = key_stem(request.output, ".pub", "alice");
  const std::string secret_path = stem + ".key", public_path = stem + ".pub";
  const Key key =
      request.input.empty()
          ? generate()
          : Key::load(request.input, passphrase_source(request.input, request.old_passphrase_file));
  std::optional<Passphrase> passphrase;
  if (request.lock || request.passphrase_file) passphrase = new_passphrase(request.passphrase_file);
  key.save(secret_path, public_path, passphrase);
  print_key(request.common, key.public_key(), secret_path, public_path);
}

ExitCode keygen(const Request& request) {
  if (!request.scheme || is_signing_key_file(request.input)) {
    make_key<SigningKey>(request, SigningKey::generate);
  } else {
    make_key<SecretKey>(request,
                        [scheme = *request.scheme] { return SecretKey::generate(scheme); });
  }
  return ExitCode::Done;
}

ExitCode inspect(const Request& request) {
  // Nothing is printed until the whole file has been read, lest half a list pass for all of it.
  std::vector<Region> regions;
  const VideoSummary summary = inspect_video(request.input, [&](const Region& region) {
    if (request.list_regions) regions.push_back(region);
  });
  print_inspection(request, summary, regions);
  return exit_code(request.input, summary);
}

ExitCode models(const Request& request) {
  const fs::path folder = model_folder();
  ExitCode code = ExitCode::Done;
  for (const Model& model : kModels) {
    if (!request.download || model_state(model, folder) == ModelState::Verified) continue;
    // One that is out of reach does not keep the user from the other.
    code = std::max(code, report_failure([&] {
                      download_model(model, folder, hub_endpoint());
                      return ExitCode::Done;
                    }));
  }
  print_models(request.common, folder);
  return code;
}

ExitCode analyze(const Request& request) {
  if (request.recipients.size() > 1) throw UsageError("analyze takes one key; give -r once");
  const PublicKey recipient = PublicKey::load(request.recipients.front());
  Engine engine(request.common.engine());
  std::optional<Output> report;
  if (!request.output.empty()) report = {request.output, request.force};
  print_analysis(request.common, recipient.scheme(),
                 analyze_image(engine, recipient, request.input, report));
  return ExitCode::Done;
}

}  // namespace

ExitCode run(const Request& request) {
  switch (request.command) {
    case Command::Keygen:
      return keygen(request);
    case Command::Encrypt:
      return encrypt(request);
    case Command::Decrypt:
      return decrypt(request);
    case Command::Verify:
      return verify(request);
    case Command::Reseal:
      return reseal(request);
    case Command::Review:
      return review(request);
    case Command::Serve:
      return serve(request);
    case Command::Inspect:
      return inspect(request);
    case Command::Evaluate:
      return evaluate(request);
    case Command::Models:
      return models(request);
    case Command::Analyze:
      return analyze(request);
    case Command::Devices:
      break;
  }
  print_devices(request.common, list_devices());
  return ExitCode::Done;
}

}  // namespace faceveil::cli
