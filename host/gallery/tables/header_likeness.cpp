#include "host/gallery/tables/header_likeness.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "host/base/csv.hpp"

namespace faceveil::host {
namespace {

// What people call a column of people, each between spaces. An "s" may follow.
constexpr std::string_view kWordsOfHeaders =
    " id identity identifier label subject person people who employee staff member user student "
    "customer client patient visitor participant attendee personnel worker resident badge card "
    "account login email e mail claim claimed class face key code number no nr full first last "
    "given family list of the value column file path photo image uid uuid "
    "roster team crew guest player passenger tenant pupil volunteer contractor candidate "
    "owner driver colleague sheet table group "
    "personen mitarbeiter mitarbeiterin teilnehmer mitglied benutzer kunde kennung nummer "
    "personalnummer namen naam medewerker navn namn nimi nom prénom personne employé salarié "
    "identifiant matricule nombre apellido completo persona empleado usuario nome cognome "
    "dipendente pessoa funcionário imię nazwisko jméno isim Имя имя ФИО Фамилия Сотрудник "
    "姓名 名字 名称 员工 氏名 名前 이름 성명 الاسم اسم نام שם नाम ";

bool is_ascii_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

// In lower case. "badgeID" has two.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  char before = ' ';
  const auto is_part = [](char letter) {
    return is_small(letter) || is_capital(letter) || static_cast<unsigned char>(letter) > 0x7F;
  };
  for (const char letter : line) {
    if (is_part(letter)) {
      if (!is_part(before) || (is_small(before) && is_capital(letter))) words.emplace_back();
      words.back() += lower_case({&letter, 1});
    }
    before = letter;
  }
  return words;
}

bool is_word_of_headers(std::string_view word) {
  const auto is_listed = [](std::string_view one) {
    return one.ends_with("name") ||
           kWordsOfHeaders.find(' ' + std::string(one) + ' ') != std::string_view::npos;
  };
  return is_listed(word) || (word.ends_with('s') && is_listed(word.substr(0, word.size() - 1)));
}

bool is_worded_as_header(std::string_view line) {
  if (line.starts_with("# ") || line.ends_with(':') || line == "Column1" || line == "Sheet1")
    return true;
  if (std::ranges::any_of(line, is_ascii_digit)) return false;
  const std::vector<std::string> words = words_of(line);
  return !words.empty() && (words.back() == "id" || words.back().ends_with("name") ||
                            std::ranges::all_of(words, is_word_of_headers));
}

std::string without_digits(std::string line) {
  std::erase_if(line, is_ascii_digit);
  return line;
}

}  // namespace

bool starts_like_a_header(std::span<const std::string> lines) {
  constexpr std::size_t kLongestHeader = 256, kFewestOfAKind = 3;
  const std::string& first = lines.front();
  if (first.size() > kLongestHeader) return false;
  if (is_worded_as_header(first)) return true;

  const std::span<const std::string> rest = lines.subspan(1);
  if (rest.size() < kFewestOfAKind) return false;
  const auto has_digit = [](const std::string& line) {
    return std::ranges::any_of(line, is_ascii_digit);
  };
  // pandas calls a column without a name 0.
  if (first == "0") return std::ranges::none_of(rest, has_digit);
  // Words above serial numbers of one pattern, such as E1042.
  const std::string pattern = without_digits(rest.front());
  return std::ranges::all_of(first,
                             [](char letter) {
                               return is_small(letter) || is_capital(letter) || letter == ' ' ||
                                      letter == '_';
                             }) &&
         std::ranges::all_of(rest, [&](const std::string& line) {
           return has_digit(line) && without_digits(line) == pattern;
         });
}

}  // namespace faceveil::host
