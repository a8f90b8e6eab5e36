#include "apps/common/console.hpp"
#include "apps/common/interruption.hpp"
#include "apps/match/command_line.hpp"
#include "apps/match/work.hpp"

int main(int argc, char** argv) {
  using namespace faceveil;
  const int status = cli::run_guarded([&] {
    if (const auto request = match::parse_command_line(argc, argv)) {
      if (match::uses_photos(*request)) match::require_photo_support(argv);
      request->run(*request);
      return request->exit_code;
    }
    return cli::ExitCode::Done;
  });
  if (status != 0) cli::end_if_interrupted();
  return status;
}
