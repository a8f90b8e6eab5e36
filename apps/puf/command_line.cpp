#include "apps/puf/command_line.hpp"

#include <climits>

#include "apps/common/options.hpp"
#include "apps/puf/commands.hpp"
#include "faceveil/error.hpp"

namespace faceveil::puf {
namespace {

using cli::add_text;
using cli::add_whole;

constexpr char kOverview[] = R"(Examples:
  faceveil-puf enroll authority.db readouts/*.bin --device gate -o gate.cells
  faceveil-puf challenge authority.db --device gate -o gate.challenge
  faceveil-puf respond gate.challenge --cells gate.cells --readout sram.bin -o today
  faceveil-puf certify authority.db today.response -o today.pub
  faceveil-puf ledger authority.db

The authority's file holds every device's secret: guard it as you would a private key.

Exit codes: 0 done; 1 bad input or a failure; 2 wrong usage; 3 refused: another chip, a revoked
device, or a response that was replayed, late or altered.)";

constexpr int kLongestSeconds = Authority::kLongestLifetime.count();

class Commands {
 public:
  Commands(CLI::App& app, Request& request) : app_(app), request_(request) {}

  void add_all() {
    add_enroll();
    add_challenge();
    add_respond();
    add_certify();
    add_records();
  }

 private:
  CLI::App& add(void (*run)(const Request&), const std::string& name,
                const std::string& description, const std::string& examples) {
    CLI::App& command =
        *app_.add_subcommand(name, description)
             ->footer("Examples:\n" + examples +
                      "\n\nAlso --backend, --gpu, --threads, --quiet and --json: see "
                      "'faceveil-puf --help'.")
             ->callback([&request = request_, run] { request.run = run; });
    if (run != respond) {
      add_text(command, "AUTHORITY", request_.authority, "FILE", "The authority's secret file")
          ->required();
    }
    return command;
  }

  CLI::Option* add_device(CLI::App& command, const std::string& description = "The device") {
    return add_text(command, "--device", request_.device, "NAME", description);
  }

  CLI::Option* add_output(CLI::App& command, const std::string& type,
                          const std::string& description) {
    command.add_flag("-f,--force", request_.force, "Overwrite the output, unless it is a key");
    return add_text(command, "-o,--output", request_.output, type, description);
  }

  CLI::Option* add_readouts(CLI::App& command, const std::string& flag,
                            const std::string& description) {
    return command.add_option(flag, request_.readouts, description)->type_name("FILE")->required();
  }

  void add_enroll() {
    CLI::App& command =
        add(enroll, "enroll", "Enrol a device, and make the authority if there is none",
            "  faceveil-puf enroll authority.db readouts/*.bin --device gate -o gate.cells\n"
            "  faceveil-puf enroll authority.db readouts/ --device gate -o gate.cells --json");
    add_readouts(command, "READOUT", "The memory's raw bytes after some 20 power-ups, or a folder");
    add_device(command, "A new name for the device")->required();
    add_output(command, "FILE.cells", "The cells to pin in the device")->required();
  }

  void add_challenge() {
    CLI::App& command = add(
        challenge, "challenge", "Ask a device for a new key",
        "  faceveil-puf challenge authority.db --device gate -o gate.challenge\n"
        "  faceveil-puf challenge authority.db --device gate --scheme mlkem768 --expires 30 -o c");
    add_device(command)->required();
    cli::add_named<DeviceScheme>(command, "--scheme", request_.scheme, kDeviceSchemes,
                                 "The key's scheme (default: mldsa44)");
    add_whole(command, "--expires", request_.lifetime, 1, kLongestSeconds,
              "How long the device has to respond (default: 600)")
        ->type_name("SECONDS");
    add_output(command, "FILE", "The challenge")->required();
  }

  void add_respond() {
    CLI::App& command =
        add(respond, "respond", "On the device: make a one-time key pair for a challenge",
            "  faceveil-puf respond gate.challenge --cells gate.cells --readout sram.bin -o today\n"
            "  faceveil-puf respond c --cells gate.cells --readout sram.bin --noise 5 -o costly");
    add_text(command, "CHALLENGE", request_.challenge, "FILE", "From the authority")->required();
    add_text(command, "--cells", request_.cells, "FILE.cells", "From enrolment")->required();
    add_readouts(command, "--readout", "The memory after power-up; give 3, 5, ... to let them vote")
        ->allow_extra_args(false);
    add_whole(command, "--noise", request_.noise, 0, kMaxCellErrors,
              "Flip so many cells on purpose, to make certifying costly");
    add_output(command, "NAME", "Write NAME.response and NAME.key (secret)")->required();
  }

  void add_certify() {
    CLI::App& command =
        add(certify, "certify", "Find the seed of a response, and enter its key in the ledger",
            "  faceveil-puf certify authority.db today.response -o today.pub\n"
            "  faceveil-puf certify authority.db costly.response --max-errors 6 --backend cuda");
    add_text(command, "RESPONSE", request_.response, "FILE", "From the device")->required();
    add_whole(command, "--max-errors", request_.search.max_errors, 0, kMaxCellErrors,
              "The most wrong cells (default: 4); one more takes some 50 times as long");
    const auto set_limit = [&search = request_.search](const std::string& text) {
      const auto seconds = cli::number<double>("--time-limit", text);
      const bool in_range = seconds > 0 && seconds <= kLongestSeconds;
      if (!in_range) {
        throw CLI::ValidationError("--time-limit", "it must be above 0, and at most 30 days");
      }
      search.time_limit = std::chrono::duration<double>(seconds);
    };
    command
        .add_option_function<std::string>("--time-limit", set_limit,
                                          "Give up after so long (default: 600)")
        ->type_name("SECONDS");
    add_output(command, "NAME.pub", "Write the public key, as PEM");
  }

  void add_records() {
    add_device(add(ledger, "ledger", "List the certified keys",
                   "  faceveil-puf ledger authority.db --device gate"),
               "Only this device's");
    add(devices, "devices", "List the enrolled devices", "  faceveil-puf devices authority.db");
    add_text(add(check, "check", "Refuse a public key unless it is certified and not revoked",
                 "  faceveil-puf check authority.db today.pub"),
             "KEY", request_.public_key, "NAME.pub", "The public key, as PEM")
        ->required();
    add_device(add(revoke, "revoke", "Revoke a device and all its keys, for good",
                   "  faceveil-puf revoke authority.db --device gate"))
        ->required();

    CLI::App& command =
        add(export_file, "export",
            "Write a device's cells, a key or its certificate, or the list of revocations",
            "  faceveil-puf export authority.db --device gate -o gate.cells\n"
            "  faceveil-puf export authority.db --key 17 -o today.pub\n"
            "  faceveil-puf export authority.db --key 17 --certificate -o today.cert\n"
            "  faceveil-puf export authority.db --public-key -o authority.pub\n"
            "  faceveil-puf export authority.db --revocations -o revoked.list");
    add_whole(command, "--key", request_.serial, 1, INT_MAX, "The key with this serial number")
        ->excludes(add_device(command, "This device's cells"));
    command
        .add_flag("--certificate", request_.as_certificate,
                  "That key's certificate, for the device to sign with")
        ->needs("--key");
    command
        .add_flag("--public-key", request_.own_key,
                  "The authority's own, which checks its devices' recordings")
        ->excludes("--key", "--device");
    command.add_flag("--revocations", request_.revocations, "The signed list of revoked keys")
        ->excludes("--key", "--device", "--public-key");
    add_output(command, "FILE", "Where to write it")->required();
  }

  CLI::App& app_;
  Request& request_;
};

}  // namespace

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Lets a device prove itself by its memory's power-up state, with no stored key.",
               "faceveil-puf");
  cli::add_common_options(app, request.common, "--gpu");
  app.require_subcommand(0, 1)->footer(kOverview);
  Commands(app, request).add_all();
  if (!cli::parse_arguments(app, argc, argv)) return std::nullopt;
  if (request.run == nullptr) throw UsageError("name a command\nSee 'faceveil-puf --help'.");
  return request;
}

}  // namespace faceveil::puf
