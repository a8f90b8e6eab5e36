// Usage: service_benchmark [CLIENTS [PROBES_PER_CALL [SECONDS [SCHEME [PROTOCOL]]]]]
// Verifies probes that are already encrypted through both server programs, with TLS and the log,
// and checks every answer.
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <random>
#include <valarray>

#include "apps/common/console.hpp"
#include "host/service/protocol.hpp"
#include "tests/service/deployment.hpp"

namespace faceveil::test {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kPeople = 10'000;

// Every other probe is one bit too far from its person.
v1::VerifyRequest make_request(Deployment& deployment, std::size_t probes, std::mt19937& random) {
  Faces faces;
  for (std::size_t i = 0; i < probes; ++i) faces.add(random() % kPeople, kThreshold + i % 2);
  return deployment.verify_request(faces);
}

// The seconds that each call took.
std::vector<double> drive(const service::RawChannel& channel,
                          const std::vector<v1::VerifyRequest>& requests, Clock::time_point end) {
  std::vector<double> times;
  do {
    const v1::VerifyRequest& request = requests[times.size() % requests.size()];
    const auto start = Clock::now();
    const auto reply = channel.call(&v1::Gallery::Stub::Verify, request, soon());
    times.push_back(Seconds(Clock::now() - start).count());
    for (int i = 0; i < request.ids_size(); ++i) {
      if (i >= reply.matches_size() || reply.matches(i) != (i % 2 == 0)) {
        throw Error("an answer is wrong");
      }
    }
  } while (Clock::now() < end);
  return times;
}

double cpu_seconds(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw Error("cannot read a process's CPU time");
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

GalleryScheme scheme_named(std::string_view text) {
  for (GalleryScheme scheme : kTemplateSchemes) {
    if (name(scheme) == text) return scheme;
  }
  throw UsageError(fmt::format("there is no scheme '{}'", text));
}

void run(const Words& words) {
  const auto word = [&](std::size_t index, const char* otherwise) {
    return index < words.size() ? words[index] : otherwise;
  };
  const int clients = std::stoi(word(1, "4")), probes = std::stoi(word(2, "500"));
  const double seconds = std::stod(word(3, "5"));
  if (clients < 1 || clients > 128 || probes < 1 || probes > 1000 || !(seconds > 0) ||
      seconds > 60) {
    throw UsageError("give 1 to 128 clients, 1 to 1000 probes a call, and up to 60 seconds");
  }

  Deployment deployment(scheme_named(word(4, "kyber512")));
  const Faces people = Faces::people(0, kPeople);
  deployment.embedded()->enroll(people.rows(), people.ids, {});
  issue_identity(deployment.dir / "certs", "audit", {Role::Verify, Role::Bulk});
  const std::string protocol = word(5, "masked");
  deployment.start_keys({"faces.db", "-i", "main.key", "--protocol", protocol});
  deployment.start_gallery({"--rate", "0", "--log", "gallery.log", "--protocol", protocol});

  std::mt19937 random(1);
  std::vector<std::unique_ptr<service::RawChannel>> channels;
  std::vector<std::vector<v1::VerifyRequest>> requests(clients);
  for (auto& own : requests) {
    do own.push_back(make_request(deployment, probes, random));
    while (own.size() * clients * probes < kPeople / 2);
    drive(*channels.emplace_back(deployment.channel("audit")), own, {});  // to connect
  }

  const auto cpu = [&] {
    return std::valarray{cpu_seconds(0), cpu_seconds(deployment.gallery->pid()),
                         cpu_seconds(deployment.keys->pid())};
  };
  const std::valarray before = cpu();
  const auto start = Clock::now();
  const auto end = start + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
  std::vector<std::future<std::vector<double>>> running(clients);
  for (int client = 0; client < clients; ++client) {
    running[client] = std::async(std::launch::async, [&, client] {
      return drive(*channels[client], requests[client], end);
    });
  }
  std::vector<double> times;
  for (auto& client : running) std::ranges::copy(client.get(), std::back_inserter(times));
  const double elapsed = Seconds(Clock::now() - start).count();
  const auto comparisons = static_cast<double>(times.size() * probes);
  const std::valarray<double> each = (cpu() - before) * 1e6 / comparisons;

  channels.clear();
  if (deployment.gallery->end(SIGTERM).status != 0 || deployment.keys->end(SIGTERM).status != 0) {
    throw Error("a server failed");
  }
  std::ranges::sort(times);
  fmt::print(
      "{}, {}, {} clients, {} probes a call: {:.0f} comparisons a second, all correct\n"
      "  a call: {:.2f} ms (median), {:.2f} ms (99th percentile)\n"
      "  CPU for a comparison: {:.1f} µs (clients {:.1f}, gallery server {:.1f}, key server "
      "{:.1f})\n",
      name(deployment.settings.key.scheme()), protocol, clients, probes, comparisons / elapsed,
      times[times.size() / 2] * 1e3, times[times.size() * 99 / 100] * 1e3, each.sum(), each[0],
      each[1], each[2]);
}

}  // namespace
}  // namespace faceveil::test

int main(int argc, char** argv) {
  return faceveil::cli::run_guarded([&] {
    faceveil::test::run({argv, argv + argc});
    return faceveil::cli::ExitCode::Done;
  });
}
