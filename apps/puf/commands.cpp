#include "apps/puf/commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "apps/common/console.hpp"
#include "apps/common/key_names.hpp"
#include "apps/common/progress.hpp"
#include "apps/puf/results.hpp"
#include "faceveil/embeddings.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::puf {
namespace {

namespace fs = std::filesystem;

Authority open_authority(const Request& request,
                         Authority::IfMissing if_missing = Authority::IfMissing::Fail) {
  std::error_code ignored;
  const fs::file_status status = fs::status(request.authority, ignored);
  constexpr fs::perms kOthers = fs::perms::group_all | fs::perms::others_all;
  if (is_regular_file(status) && (status.permissions() & kOthers) != fs::perms::none) {
    cli::print_warning(
        fmt::format("other users can open {}, but an authority's file is secret; "
                    "give it the mode 0600",
                    request.authority.string()));
  }
  return Authority(request.authority, if_missing);
}

std::string device_name(const Request& request) try {
  return canonical_id(*request.device, IdUse::Lookup);
} catch (const Error& error) {
  throw UsageError(fmt::format("--device: {}", error.what()));
}

// Before anything changes in the authority's file.
void check_output(const Request& request, const fs::path& path, std::vector<fs::path> inputs) {
  const fs::path folder = fs::absolute(path).parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0) {
    throw write_error(path);
  }
  if (!request.authority.empty()) {
    const std::string own = fs::weakly_canonical(fs::absolute(request.authority));
    const std::string asked = fs::weakly_canonical(fs::absolute(path));
    if (asked == own || asked == own + "-journal") {
      throw Error(path.string() + " is the authority's file; choose another name");
    }
  }
  inputs.push_back(request.authority);
  check_replaceable(path, request.force, inputs);
}

std::string_view as_text(const std::vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// For what the authority has stored already. The name is checked again, as a search may be long.
void write_stored(const Request& request, std::string_view contents, std::string_view done) try {
  check_output(request, request.output, {});
  write_output(request.output, contents, request.force);
} catch (const Error& error) {
  throw Error(fmt::format("{}; {} all the same, and 'faceveil-puf export' writes the file",
                          error.what(), done));
}

// A folder stands for its files, less the hidden ones.
std::vector<fs::path> with_folders_opened(const std::vector<fs::path>& paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      files.push_back(path);
      continue;
    }
    const auto before = std::ssize(files);
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.')) {
        files.push_back(entry.path());
      }
    }
    if (std::ssize(files) == before) throw Error(path.string() + " has no files in it");
    std::sort(files.begin() + before, files.end());
  }
  return files;
}

}  // namespace

void enroll(const Request& request) {
  const std::string device = device_name(request);
  const std::vector<fs::path> readouts = with_folders_opened(request.readouts);
  check_output(request, request.output, readouts);
  const Chip chip(readouts);
  Authority authority = open_authority(request, Authority::IfMissing::Create);
  std::optional<EnrolledDevice> earlier;
  if (const std::optional<std::string> name = authority.enroll(device, chip)) {
    const std::vector<EnrolledDevice> all = authority.devices();
    earlier = *std::ranges::find(all, *name, &EnrolledDevice::name);
  }
  write_stored(request, as_text(authority.cells(device)), "the device is enrolled");
  print_enrolled(request, device, chip.report(), earlier);
}

void challenge(const Request& request) {
  const std::string device = device_name(request);
  const DeviceScheme scheme = request.scheme.value_or(DeviceScheme::MlDsa44);
  check_output(request, request.output, {});
  const Authority::Challenge issued =
      open_authority(request).challenge(device, scheme, std::chrono::seconds(request.lifetime));
  write_output(request.output, as_text(issued.file), request.force);
  print_challenged(request, device, scheme, issued.expires);
}

void respond(const Request& request) {
  const std::string stem = cli::key_stem(request.output, ".response", "today");
  const fs::path key = stem + ".key", response = stem + ".response";
  std::vector<fs::path> inputs = request.readouts;
  inputs.insert(inputs.end(), {request.challenge, request.cells});
  check_output(request, key, inputs);
  check_output(request, response, inputs);

  const fs::path working =
      request.force && fs::exists(response) ? working_name(response) : response;
  const Responded responded = faceveil::respond(
      {request.challenge, request.cells, request.readouts, request.noise, key, working});
  fs::rename(working, response);
  print_responded(request, responded, key, response);
}

void certify(const Request& request) {
  if (!request.output.empty()) check_output(request, request.output, {request.response});
  Authority authority = open_authority(request);
  Engine engine(request.common.engine());
  const Authority::Certification result = [&] {
    cli::ProgressBar bar("searching", "seeds", request.common.quiet);
    CertifyOptions options = request.search;
    options.progress = [&](std::uint64_t done, std::uint64_t all) { bar.update(done, all); };
    return authority.certify(engine, request.response, options);
  }();
  if (!request.output.empty()) {
    write_stored(request, authority.public_key(result.key.serial),
                 fmt::format("key {} is certified", result.key.serial));
  }
  print_certified(request, result, engine);
}

void ledger(const Request& request) {
  Authority authority = open_authority(request);
  print_ledger(request,
               request.device ? authority.ledger(device_name(request)) : authority.ledger());
}

void devices(const Request& request) { print_devices(request, open_authority(request).devices()); }

void check(const Request& request) {
  print_key(request, open_authority(request).check(request.public_key));
}

void revoke(const Request& request) {
  print_revoked(request, open_authority(request).revoke(device_name(request)));
}

void export_file(const Request& request) {
  if (!request.device && request.serial == 0 && !request.own_key && !request.revocations) {
    throw UsageError("give --device or --key; or --public-key, or --revocations");
  }
  check_output(request, request.output, {});
  Authority authority = open_authority(request);
  if (request.device) {
    write_output(request.output, as_text(authority.cells(device_name(request))), request.force);
  } else if (request.own_key) {
    write_output(request.output, authority.own_key().text(), request.force);
  } else if (request.revocations || request.as_certificate) {
    write_output(request.output,
                 as_text(request.revocations ? authority.revocations()
                                             : authority.certificate(request.serial)),
                 request.force);
  } else {
    write_output(request.output, authority.public_key(request.serial), request.force);
  }
  print_exported(request);
}

}  // namespace faceveil::puf
