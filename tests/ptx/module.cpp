#include "tests/ptx/module.hpp"

#include <cstring>
#include <utility>

#include "tests/ptx/fault.hpp"
#include "tests/ptx/text.hpp"

namespace faceveil::ptx {
namespace {

constexpr std::uint32_t kMostSharedBytes = 48 << 10;
constexpr auto kNowhere = std::string_view::npos;

std::string without_comments(std::string_view text) {
  std::string code;
  for (std::size_t comment = 0; (comment = text.find("//")) != kNowhere;) {
    code += text.substr(0, comment);
    text.remove_prefix(std::min(text.find('\n', comment), text.size()));
  }
  return code += text;
}

// Just past the brace that closes the first one.
std::size_t end_of_block(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.find('{'); at < text.size(); ++at) {
    depth += static_cast<int>(text[at] == '{') - static_cast<int>(text[at] == '}');
    if (depth == 0) return at + 1;
  }
  throw Fault("a kernel has no end");
}

std::uint64_t number(std::string_view text) {
  const std::string digits(text);
  return text.starts_with("0f") ? std::stoull(digits.substr(2), nullptr, 16)
                                : std::stoull(digits, nullptr, 0);
}

}  // namespace

class Module::Decoder {
 public:
  Decoder(Module& module, const std::string& name) : module_(module), kernel_{name} {}

  Kernel run(std::string_view source) && {
    const std::size_t parameters_end = source.find(')'), body = source.find('{');
    for (const std::string_view declaration : split(source.substr(0, parameters_end), ',')) {
      if (declaration.empty()) continue;
      const Variable parameter = declared(declaration);
      std::uint8_t* place = module_.memory_.allocate(parameter.bytes);
      kernel_.parameters.emplace_back(place, parameter.bytes);
      addresses_[parameter.name] = address_of(place);
    }
    constexpr std::string_view kBound = ".maxntid";
    if (const std::size_t bound = source.substr(0, body).find(kBound); bound != kNowhere) {
      kernel_.most_threads = std::stoi(std::string(source.substr(bound + kBound.size(), 16)));
    }
    read_body(source.substr(body));
    for (Instruction& instruction : kernel_.code) {
      if (instruction.opcode == Opcode::Bra) instruction.target = labels_.at(instruction.label);
    }
    kernel_.code.push_back({Opcode::Ret});
    if (kernel_.shared_end - kSharedBase > kMostSharedBytes) throw Fault("too much shared memory");
    return std::move(kernel_);
  }

 private:
  // Braces only scope the registers of inline PTX, which never live past their block.
  void read_body(std::string_view body) {
    for (std::size_t at = 0; (at = body.find_first_not_of(" \t\r\n{}", at)) != kNowhere;) {
      const std::size_t word_end = body.find_first_of(" \t\r\n;", at);
      if (body[word_end - 1] == ':') {
        labels_.emplace(body.substr(at, word_end - 1 - at), kernel_.code.size());
        at = word_end;
        continue;
      }
      const std::string_view statement = body.substr(at, body.find(';', at) - at);
      at += statement.size() + 1;
      if (statement.starts_with(".shared")) {
        place(declared(statement), kernel_.shared_end);
      } else if (statement.starts_with(".local")) {
        place(declared(statement), kernel_.local_bytes);
      } else if (!statement.starts_with(".reg") && !statement.starts_with(".pragma")) {
        kernel_.code.push_back(
            decode(statement, [this](std::string_view name) { return resolve(name); }));
      }
    }
  }

  void place(const Variable& variable, std::uint32_t& end) {
    end = (end + variable.alignment - 1) / variable.alignment * variable.alignment;
    addresses_[variable.name] = std::exchange(end, end + variable.bytes);
  }

  Operand constant(std::uint64_t value) {
    const auto [entry, is_new] = constants_.try_emplace(value, -1 - std::ssize(kernel_.constants));
    if (is_new) kernel_.constants.emplace_back().fill(value);
    return entry->second;
  }

  Operand resolve(std::string_view name) {
    if (name[0] == '-' || (name[0] >= '0' && name[0] <= '9')) return constant(number(name));
    if (name == "WARP_SZ") return constant(kWarpSize);
    if (const auto shared = module_.shared_.find(name);
        shared != module_.shared_.end() && !addresses_.contains(name)) {
      place(shared->second, kernel_.shared_end);
    }
    for (const auto* known : {&addresses_, &module_.globals_}) {
      if (const auto found = known->find(name); found != known->end()) {
        return constant(found->second);
      }
    }
    return kernel_.registers.try_emplace(std::string(name), kernel_.registers.size()).first->second;
  }

  Module& module_;
  Kernel kernel_;
  std::map<std::string, std::uint64_t, std::less<>> addresses_;
  std::map<std::uint64_t, Operand> constants_;
  std::map<std::string, int> labels_;
};

Module::Module(std::string_view text, Memory& memory) : memory_(memory) {
  constexpr std::string_view kEntry = ".entry ";
  const std::string code = without_comments(text);
  for (std::string_view rest = trimmed(code); !rest.empty();) {
    std::string_view item = rest.substr(0, rest.find('\n'));
    if (const std::size_t entry = item.find(kEntry); entry != kNowhere) {
      item = rest.substr(0, end_of_block(rest));
      const std::size_t name = entry + kEntry.size(), open = item.find('(');
      sources_.emplace(trimmed(item.substr(name, open - name)), item.substr(open + 1));
    } else if (item.starts_with(".shared")) {
      const Variable variable = declared(item);
      shared_[variable.name] = variable;
    } else if (item.starts_with(".const") || item.starts_with(".global")) {
      define(item);
    }
    rest = trimmed(rest.substr(item.size()));
  }
}

Module::Variable Module::declared(std::string_view declaration) {
  Variable variable;
  std::uint32_t element_bytes = 1;
  for (declaration = declaration.substr(0, declaration.find_first_of("=;"));
       !declaration.empty();) {
    const std::string_view word = take_word(declaration);
    if (word == ".align") {
      variable.alignment = number(take_word(declaration));
    } else if (!word.starts_with('.')) {
      const std::size_t bracket = word.find('[');
      variable.name = word.substr(0, bracket);
      variable.bytes = element_bytes * (bracket == kNowhere ? 1 : number(word.substr(bracket + 1)));
    } else if (const std::optional<Type> type = type_named(word.substr(1))) {
      element_bytes = type->bits / 8;
    }
  }
  variable.alignment = std::max(variable.alignment, element_bytes);
  return variable;
}

void Module::define(std::string_view declaration) {
  const Variable variable = declared(declaration);
  std::uint8_t* bytes = memory_.allocate(variable.bytes);
  std::memset(bytes, 0, variable.bytes);
  globals_[variable.name] = address_of(bytes);
  if (declaration.find('=') == kNowhere) return;
  const std::size_t open = declaration.find('{');
  if (open == kNowhere || declaration.find(".b8") == kNowhere) {
    throw Fault("an initialiser that is no list of bytes, for " + variable.name);
  }
  for (const auto value :
       split(declaration.substr(open + 1, declaration.rfind('}') - open - 1), ','))
    *bytes++ = number(value);
}

const Kernel& Module::kernel(const std::string& name) {
  if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
  if (!sources_.contains(name)) throw Fault("there is no PTX for " + name);
  return kernels_[name] = Decoder(*this, name).run(sources_.at(name));
}

}  // namespace faceveil::ptx
