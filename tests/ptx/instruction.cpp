#include "tests/ptx/instruction.hpp"

#include <map>
#include <set>
#include <span>

#include "tests/ptx/fault.hpp"
#include "tests/ptx/text.hpp"

namespace faceveil::ptx {
namespace {

using Resolve = std::function<Operand(std::string_view)>;
template <class Value>
using Names = std::map<std::string_view, Value>;

// clang-format off
const Names<Opcode> kOpcodes = [] {
  using enum Opcode;
  return Names<Opcode>{
      {"add", Add}, {"sub", Sub}, {"mul", Mul}, {"mad", Mad}, {"div", Div}, {"rem", Rem},
      {"min", Min}, {"max", Max}, {"neg", Neg}, {"abs", Abs}, {"and", And}, {"or", Or},
      {"xor", Xor}, {"not", Not}, {"shl", Shl}, {"shr", Shr}, {"shf", Shf}, {"bfi", Bfi},
      {"bfe", Bfe}, {"bmsk", Bmsk}, {"szext", Szext}, {"bfind", Bfind}, {"prmt", Prmt},
      {"lop3", Lop3}, {"brev", Brev}, {"clz", Clz}, {"popc", Popc}, {"dp2a", Dp2a}, {"sqrt", Sqrt},
      {"mov", Mov}, {"cvt", Cvt}, {"cvta", Cvta}, {"selp", Selp}, {"setp", Setp}, {"ld", Ld},
      {"st", St}, {"atom", Atom}, {"red", Red}, {"shfl", Shfl}, {"vote", Vote}, {"match", Match},
      {"redux", Redux}, {"activemask", Activemask}, {"bra", Bra}, {"ret", Ret}, {"exit", Ret},
      {"trap", Trap}, {"bar", BlockBarrier}, {"barrier", BlockBarrier}, {"membar", Nop},
      {"fma", Fma}, {"fence", Nop}, {"nanosleep", Nop}, {"prefetch", Nop}, {"griddepcontrol", Nop}};
}();

const Names<Modifier> kModifiers = [] {
  using enum Modifier;
  return Names<Modifier>{
      {"hi", Hi}, {"to", To}, {"l", Left}, {"clamp", Clamp}, {"shiftamt", ShiftAmount}, {"up", Up},
      {"down", Down}, {"bfly", Butterfly}, {"idx", Index}, {"all", All}, {"any", Any},
      {"ballot", Ballot}, {"add", Add}, {"or", Or}, {"exch", Exchange}};
}();

const Names<int> kComparisons = {
    {"eq", kEqual}, {"ne", kLess | kGreater}, {"lt", kLess}, {"le", kLess | kEqual},
    {"gt", kGreater}, {"ge", kGreater | kEqual}, {"lo", kLess}, {"ls", kLess | kEqual},
    {"hi", kGreater}, {"hs", kGreater | kEqual}, {"ltu", kLess | kUnordered},
    {"leu", kLess | kEqual | kUnordered}, {"gtu", kGreater | kUnordered},
    {"geu", kGreater | kEqual | kUnordered}};

// Parameters and constants lie in global memory here.
const Names<Space> kSpaces = {
    {"global", Space::Global}, {"param", Space::Global}, {"const", Space::Global},
    {"shared", Space::Shared}, {"local", Space::Local}};

// Defaults, what the operands show anyway, and what only concerns caches and ordering.
const std::set<std::string_view> kWithoutEffect = {
    "lo", "wide", "wrap", "r", "rn", "sync", "aligned", "uni", "red", "v2", "v4", "nc", "cg",
    "volatile", "relaxed", "gpu", "cta"};
// clang-format on

void apply_modifier(std::string_view name, Instruction& instruction) {
  if (const std::optional<Type> type = type_named(name)) {
    (instruction.type.kind == 0 ? instruction.type : instruction.source_type) = *type;
  } else if (instruction.opcode == Opcode::Setp && kComparisons.contains(name)) {
    instruction.orderings = kComparisons.at(name);
  } else if (instruction.opcode == Opcode::BlockBarrier && name == "warp") {
    instruction.opcode = Opcode::WarpBarrier;
  } else if (kModifiers.contains(name)) {
    instruction.modifiers |= 1U << static_cast<int>(kModifiers.at(name));
  } else if (kSpaces.contains(name)) {
    instruction.space = kSpaces.at(name);
  } else if (!kWithoutEffect.contains(name)) {
    throw Fault("an unknown modifier in " + instruction.text);
  }
}

void read_operands(std::string_view list, const Resolve& resolve, Instruction& instruction) {
  std::size_t place = 0;
  for (std::string_view operand : split(list, ',')) {
    Operand& slot = instruction.operands.at(place++);
    const std::string_view inner = operand.substr(1, operand.size() - 2);
    if (operand.starts_with('{')) {
      instruction.vector_is_result = place == 1;
      for (const auto element : split(inner, ',')) instruction.elements.push_back(resolve(element));
    } else if (operand.starts_with('[')) {
      const auto terms = split(inner, '+');
      slot = resolve(terms[0]);
      if (terms.size() > 1) instruction.offset = std::stoll(std::string(terms[1]));
    } else {
      instruction.source_is_negated |= operand.starts_with('!');
      const auto names = split(operand.substr(operand.starts_with('!') ? 1 : 0), '|');
      slot = resolve(names[0]);
      if (names.size() > 1) instruction.second_result = resolve(names[1]);
    }
  }
}

// Whether the interpreter knows this form of the opcode.
bool is_supported(const Instruction& instruction) {
  using enum Opcode;
  const auto [kind, bits] = instruction.type;
  if (instruction.source_type.kind == 'f') return false;
  static const std::set kOnFloats = {Add, Fma, Max, Mul, Sqrt, Mov, Cvt, Setp, Ld, St, Selp};
  if (kind == 'f' && (bits != 32 || !kOnFloats.contains(instruction.opcode))) return false;
  switch (instruction.opcode) {
    case Shf:
      return !instruction.has(Modifier::Clamp);
    case Szext:
    case Bfind:
    case Dp2a:
      return kind != 's' && instruction.source_type.kind != 's';
    case Setp:
      return instruction.modifiers == 0 && !instruction.second_result;
    case Atom:
    case Red:
      return instruction.modifiers != 0;
    case Match:
      return instruction.has(Modifier::Any);
    case Redux:
      return instruction.has(Modifier::Add);
    case BlockBarrier:
      return (kind == 0 || instruction.has(Modifier::Or)) && !instruction.source_is_negated;
    default:
      return true;
  }
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred") return Type{'p', 1};
  if (name.size() < 2 || std::string_view("subf").find(name[0]) == std::string_view::npos ||
      name.find_first_not_of("0123456789", 1) != std::string_view::npos) {
    return std::nullopt;
  }
  return Type{name[0], std::stoi(std::string(name.substr(1)))};
}

Instruction decode(std::string_view statement, const Resolve& resolve) {
  Instruction instruction{.text = std::string(statement)};
  std::string_view word = take_word(statement);
  if (word.starts_with('@')) {
    instruction.guard_is_negated = word.starts_with("@!");
    instruction.guard = resolve(word.substr(instruction.guard_is_negated ? 2 : 1));
    word = take_word(statement);
  }
  const auto parts = split(word, '.');
  if (!kOpcodes.contains(parts[0])) throw Fault("an unknown opcode in " + instruction.text);
  instruction.opcode = kOpcodes.at(parts[0]);
  if (instruction.opcode == Opcode::Nop) return instruction;
  for (const auto modifier : std::span(parts).subspan(1)) apply_modifier(modifier, instruction);

  if (instruction.opcode == Opcode::Bra) {
    instruction.label = statement;
  } else if (!statement.empty()) {
    read_operands(statement, resolve, instruction);
  }
  if (instruction.elements.empty() && instruction.opcode == Opcode::Ld) {
    instruction.elements = {instruction.operands[0]};
  } else if (instruction.elements.empty() && instruction.opcode == Opcode::St) {
    instruction.elements = {instruction.operands[1]};
  }
  if (!is_supported(instruction)) throw Fault("an unknown form of " + instruction.text);
  return instruction;
}

}  // namespace faceveil::ptx
