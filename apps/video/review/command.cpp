#include "apps/video/review/command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "apps/common/heap.hpp"
#include "apps/common/interruption.hpp"
#include "apps/video/review/door.hpp"
#include "apps/video/review/routes.hpp"
#include "apps/video/secrets.hpp"
#include "faceveil/error.hpp"
#include "faceveil/warnings.hpp"

namespace faceveil::cli {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{1} << 20;

// Its own output would mix with ours, and Ctrl-C must not reach it.
void open_browser(std::string link) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string program = "xdg-open";
  char* arguments[] = {program.data(), link.data(), nullptr};
  if (posix_spawnp(nullptr, program.c_str(), &files, &attributes, arguments, environ) != 0)
    print_note("There is no xdg-open to start a browser; open the link yourself.");
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

}  // namespace

ExitCode review(const Request& request) {
  const http::Address address = http::Address::parse(request.listen);
  if (!address.is_loopback()) {
    throw UsageError(
        "a review shows clear faces, so `listen` must be on this machine, such as 127.0.0.1:8751; "
        "'ssh -L' reaches it from another");
  }
  std::vector<SecretKey> keys = load_identities(request);
  std::signal(SIGPIPE, SIG_IGN);  // a tab that has gone is a failed write
  share_few_arenas();
  Engine engine(request.common.engine());
  Review footage(engine, keys, request.input);
  const Outline& outline = footage.outline();
  const RewriteOptions options{
      request.recipients.empty() ? std::vector{outline.key.value()} : load_recipients(request),
      request.review_mask.value_or(outline.mask), request.encrypt.encoding,
      request.encrypt.faces.value_or(FaceCoding::Lossless)};
  warn_of_mask(options.mask, print_warning);
  Desk desk(footage, request, options);

  catch_interruptions();
  Door door;
  {
    const http::Server server(
        address,
        [&](const http::Call& call) { return door.guard(call, [&] { return route(desk, call); }); },
        {.max_body_bytes = kMaxBodyBytes});
    const std::string link = door.open(server.address());
    print_note("Review it at " + link);
    print_note("The link works in one browser. Ctrl-C ends the review, and keeps unsaved work.");
    if (!request.no_browser) open_browser(link);
    while (!was_interrupted() && !desk.is_closed())
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  desk.print_result();
  return ExitCode::Done;
}

}  // namespace faceveil::cli
