#include "apps/puf/results.hpp"

#include <fmt/format.h>

#include "apps/common/console.hpp"
#include "apps/common/json.hpp"
#include "faceveil/embeddings.hpp"

namespace faceveil::puf {
namespace {

using cli::counted;
using cli::Json;
using cli::print_json;

// Below this share of handshakes within the default limit, enrolment warns.
constexpr double kWantedShare = 0.9;

void summarise(const Request& request, const Json& result, const std::string& summary) {
  if (request.common.json) {
    print_json(result);
  } else if (!request.common.quiet) {
    cli::print_note(summary);
  }
}

double per_cent(std::size_t part, std::size_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

Json to_json(const std::optional<std::chrono::sys_seconds>& time) {
  return time ? Json(utc_text(*time)) : Json();
}
std::string to_cell(const std::optional<std::chrono::sys_seconds>& time) {
  return time ? utc_text(*time) : "";
}
const char* status(const std::optional<std::chrono::sys_seconds>& revoked) {
  return revoked ? "revoked" : "valid";
}

Json to_json(const ChipReport::Position& cells) {
  return {{"stable", cells.stable}, {"stable_ones", cells.stable_ones}, {"usable", cells.usable}};
}

Json to_json(const CertifiedKey& key) {
  return {{"serial", key.serial},         {"device", key.device},
          {"scheme", name(key.scheme)},   {"certified", utc_text(key.certified)},
          {"errors", key.errors},         {"fingerprint", key.fingerprint},
          {"status", status(key.revoked)}};
}

Json to_json(const EnrolledDevice& device) {
  return {{"device", device.name},
          {"enrolled", utc_text(device.enrolled)},
          {"keys", device.keys},
          {"status", status(device.revoked)},
          {"revoked", to_json(device.revoked)}};
}

template <class Items>
Json array_of(const Items& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(to_json(item));
  return array;
}

void print_table(const std::vector<CertifiedKey>& keys) {
  fmt::print("serial,device,scheme,certified,errors,fingerprint,status\n");
  for (const CertifiedKey& key : keys) {
    fmt::print("{},{},{},{},{},{},{}\n", key.serial, csv_cell(key.device), name(key.scheme),
               utc_text(key.certified), key.errors, csv_cell(key.fingerprint), status(key.revoked));
  }
}

void print_report(const ChipReport& report) {
  const auto row = [](const std::string& label, const ChipReport::Position& cells,
                      std::size_t all) {
    fmt::print("{:<4}{:>7.1f}%{:>18.1f}%{:>9}\n", label, per_cent(cells.stable, all),
               per_cent(cells.stable_ones, cells.stable),
               cells.usable == 0 ? "dropped" : std::to_string(cells.usable));
  };
  fmt::print("{} of {} cells\n{:<4}{:>8}{:>19}{:>9}\n", counted(report.readouts, "readout"),
             report.cells, "bit", "stable", "bias: stable ones", "usable");
  for (std::size_t bit = 0; bit < report.positions.size(); ++bit) {
    row(std::to_string(bit), report.positions[bit], report.cells / 8);
  }
  row("all", report.total(), report.cells);
  fmt::print("expected: {:.2f} wrong cells in a handshake; {:.1f}% certified at --max-errors {}\n",
             report.expected_errors, 100 * report.share_within(kDefaultCellErrors),
             kDefaultCellErrors);
}

}  // namespace

void print_enrolled(const Request& request, const std::string& device, const ChipReport& report,
                    const std::optional<EnrolledDevice>& earlier) {
  const double share = report.share_within(kDefaultCellErrors);
  if (!request.common.json && !request.common.quiet) print_report(report);
  if (earlier && earlier->revoked) {
    cli::print_warning(
        fmt::format("this chip was revoked as {:?} at {}; if it was copied, the copy works under "
                    "the new name too",
                    earlier->name, utc_text(*earlier->revoked)));
  } else if (earlier) {
    cli::print_warning(fmt::format(
        "this chip is enrolled as {:?} too; revoking either name leaves the other valid",
        earlier->name));
  }
  if (share < kWantedShare) {
    cli::print_warning(
        fmt::format("only about {:.0f}% of its handshakes will be certified at the default limit; "
                    "an enrolment from more readouts would find more of the unstable cells",
                    100 * share));
  }
  const ChipReport::Position total = report.total();
  Json result = {{"device", device},
                 {"output", request.output},
                 {"readouts", report.readouts},
                 {"cells", report.cells}};
  result.update(to_json(total));
  result.update({{"stability", per_cent(total.stable, report.cells)},
                 {"bias", per_cent(total.stable_ones, total.stable)},
                 {"expected_errors", report.expected_errors},
                 {"expected_certified", 100 * share},
                 {"positions", array_of(report.positions)},
                 {"same_chip_as", earlier ? Json(earlier->name) : Json()},
                 {"same_chip_revoked", earlier && earlier->revoked}});
  summarise(request, result,
            fmt::format("enrolled {:?}; pin {} in the device", device, request.output.string()));
}

void print_challenged(const Request& request, const std::string& device, DeviceScheme scheme,
                      std::chrono::sys_seconds expires) {
  summarise(request,
            {{"device", device},
             {"scheme", name(scheme)},
             {"expires", utc_text(expires)},
             {"output", request.output}},
            fmt::format("{} asks {:?} for one {} key, until {}", request.output.string(), device,
                        name(scheme), utc_text(expires)));
}

void print_responded(const Request& request, const Responded& responded,
                     const std::filesystem::path& key, const std::filesystem::path& response) {
  summarise(request,
            {{"scheme", name(responded.scheme)},
             {"fingerprint", responded.fingerprint},
             {"noise", request.noise},
             {"key", key},
             {"response", response}},
            fmt::format("send {} to the authority; keep {} secret, and delete it after use",
                        response.string(), key.string()));
}

void print_certified(const Request& request, const Authority::Certification& result,
                     const Engine& engine) {
  if (!request.common.json) print_table({result.key});
  Json all = to_json(result.key);
  all.update({{"candidates", result.candidates},
              {"seconds", result.seconds},
              {"backend", name(engine.in_use().backend)},
              {"output", request.output.empty() ? Json() : Json(request.output)}});
  summarise(
      request, all,
      fmt::format("certified, with {}; tried {} in {:.3f} s on {}",
                  counted(result.key.errors, "wrong cell"), counted(result.candidates, "seed"),
                  result.seconds, engine.in_use().hardware));
}

void print_key(const Request& request, const CertifiedKey& key) {
  request.common.json ? print_json(to_json(key)) : print_table({key});
}

void print_ledger(const Request& request, const std::vector<CertifiedKey>& keys) {
  request.common.json ? print_json({{"keys", array_of(keys)}}) : print_table(keys);
}

void print_devices(const Request& request, const std::vector<EnrolledDevice>& devices) {
  if (request.common.json) return print_json({{"devices", array_of(devices)}});
  fmt::print("device,enrolled,keys,status,revoked\n");
  for (const EnrolledDevice& device : devices) {
    fmt::print("{},{},{},{},{}\n", csv_cell(device.name), utc_text(device.enrolled), device.keys,
               status(device.revoked), to_cell(device.revoked));
  }
}

void print_revoked(const Request& request, const EnrolledDevice& device) {
  summarise(request, to_json(device),
            fmt::format("revoked {:?}, with its {}, as of {}", device.name,
                        counted(device.keys, "key"), to_cell(device.revoked)));
}

void print_exported(const Request& request) {
  summarise(request, {{"output", request.output}}, "wrote " + request.output.string());
}

}  // namespace faceveil::puf
