// NumPy's .npy format, versions 1 to 3: a Python dictionary, then the array's memory.
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "faceveil/encoding.hpp"
#include "faceveil/error.hpp"
#include "host/base/csv.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kMaxHeaderBytes = 1 << 16;
constexpr std::size_t kMaxRows = std::size_t{1} << 32;
constexpr std::size_t kBlockValues = 1 << 16;

void append_utf8(std::string& text, std::uint32_t letter) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(
      bytes.begin(),
      bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(letter), bytes.data()));
}

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = fraction == 0 ? HUGE_VAL : NAN;
    if (exponent < 31) {
      size = std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
    }
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class T>
void convert(const char* bytes, bool big_endian, std::span<float> out) {
  for (float& value : out) {
    std::array<char, sizeof(T)> item;
    std::memcpy(item.data(), bytes, sizeof(T));
    bytes += sizeof(T);
    if (big_endian) std::ranges::reverse(item);
    value = narrowed(static_cast<double>(std::bit_cast<T>(item)));
  }
}

struct Type {
  std::string_view code;  // its kind, and its size in bytes
  void (*convert)(const char*, bool, std::span<float>);
  std::size_t bytes() const { return code[1] - '0'; }
};

constexpr Type kTypes[] = {
    {"f2", convert<Half>},          {"f4", convert<float>},         {"f8", convert<double>},
    {"b1", convert<std::uint8_t>},  {"u1", convert<std::uint8_t>},  {"u2", convert<std::uint16_t>},
    {"u4", convert<std::uint32_t>}, {"u8", convert<std::uint64_t>}, {"i1", convert<std::int8_t>},
    {"i2", convert<std::int16_t>},  {"i4", convert<std::int32_t>},  {"i8", convert<std::int64_t>}};

class NpyReader {
 public:
  NpyReader(std::istream& file, const std::string& source) : file_(file), source_(source) {
    const char version = header_bytes(2)[0];
    if (version < 1 || version > 3)
      fail(fmt::format("its .npy version, {:d}, is unknown", version));
    const std::string field = header_bytes(version == 1 ? 2 : 4);
    std::size_t length = 0;
    std::memcpy(&length, field.data(), field.size());
    if (length > kMaxHeaderBytes) damaged();
    header_ = header_bytes(length);
    std::ranges::replace(header_, '"', '\'');
    by_columns_ = value_of("fortran_order").starts_with("True");
    if (!by_columns_ && !value_of("fortran_order").starts_with("False")) damaged();
  }

  NpyOutline outline() const {
    std::vector<std::size_t> sizes = shape();
    std::erase(sizes, 1);
    const std::string_view kind = type_code().substr(0, 1);
    const bool is_whole = kind == "i" || kind == "u";
    return {.is_table = (is_whole || kind == "f" || kind == "b") && !sizes.empty() &&
                        shape().size() >= 2 && sizes.back() > kMostBoxValues,
            .may_be_names = (is_whole || kind == "U" || kind == "S") && sizes.size() <= 1};
  }

  std::vector<std::string> read_names(std::size_t rows) {
    const std::vector<std::size_t> sizes = shape();
    if (std::reduce(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies()) != rows) {
      fail(fmt::format("it does not have one name for each of the {} rows", rows));
    }
    const std::string_view code = type_code();
    std::size_t length = 0;
    std::from_chars(code.data() + 1, code.data() + code.size(), length);
    const bool is_text = code[0] == 'U' || code[0] == 'S';
    if (length == 0 || length > (is_text ? kMaxHeaderBytes : 8)) damaged();
    big_endian_ = value_of("descr")[1] == '>';
    std::vector<std::string> names(rows);
    for (std::string& name : names) {
      if (!is_text) {
        const std::uint64_t value = read_integer(length), spare = 64 - 8 * length;
        name = code[0] == 'u' ? std::to_string(value)
                              : std::to_string(static_cast<std::int64_t>(value << spare) >> spare);
      } else if (code[0] == 'S') {
        name = header_bytes(length);
      } else {
        for (std::size_t index = 0; index < length; ++index) append_utf8(name, read_integer(4));
      }
      name.erase(name.find_last_not_of('\0') + 1);
    }
    return names;
  }

  Embeddings::Storage read() {
    read_type();
    read_shape();
    const std::size_t total = rows_ * dim_;
    std::vector<float> values;
    // The header alone is no reason to take memory.
    values.reserve(std::min(total, bytes_left() / type_->bytes()));
    std::vector<char> block(kBlockValues * type_->bytes());
    while (values.size() < total) {
      const std::size_t done = values.size(), count = std::min(kBlockValues, total - done);
      if (!file_.read(block.data(), count * type_->bytes())) {
        const std::size_t row = by_columns_ ? 0 : (done + file_.gcount() / type_->bytes()) / dim_;
        fail(fmt::format("it is cut short in row {}, and should have {} rows", row, rows_));
      }
      values.resize(done + count);
      type_->convert(block.data(), big_endian_, std::span(values).subspan(done));
    }
    if (file_.peek() != std::istream::traits_type::eof()) {
      fail(fmt::format("more follows its {} rows; save all the rows as one array", rows_));
    }
    return {by_columns_ ? transposed(values) : std::move(values), dim_};
  }

 private:
  std::string header_bytes(std::size_t count) {
    std::string bytes(count, '\0');
    if (!file_.read(bytes.data(), std::ssize(bytes))) damaged();
    return bytes;
  }

  std::uint64_t read_integer(std::size_t size) {
    std::string bytes = header_bytes(size);
    if (big_endian_) std::ranges::reverse(bytes);
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), size);
    return value;
  }

  // 0 for a pipe.
  std::size_t bytes_left() {
    const std::streampos here = file_.tellg();
    if (here < 0) return 0;
    const std::streampos end = file_.seekg(0, std::ios::end).tellg();
    file_.seekg(here);
    return end - here;
  }

  // The header from that value on.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = header_.find(':', header_.find(fmt::format("'{}'", key)));
    if (colon == std::string::npos) damaged();
    return trimmed(std::string_view(header_).substr(colon + 1));
  }

  // "f4" of '<f4'.
  std::string_view type_code() const {
    const std::string_view text = value_of("descr");
    return text.size() < 3 ? "" : text.substr(2, text.find('\'', 2) - 2);
  }

  void read_type() {
    const std::string_view text = value_of("descr");  // such as '<f4'
    for (const Type& type : kTypes) {
      if (text.size() > 4 && text.substr(2, 2) == type.code && text[4] == '\'') type_ = &type;
    }
    if (type_ == nullptr) {
      fail(fmt::format("its type, {:?}, is not a plain number; save it with .astype('float32')",
                       text.substr(0, std::min<std::size_t>(text.find(','), 20))));
    }
    big_endian_ = text[1] == '>';
  }

  std::string_view shape_text() const {
    const std::string_view text = value_of("shape");
    if (!text.starts_with('(') || text.find(')') == std::string_view::npos) damaged();
    return text.substr(1, text.find(')') - 1);
  }

  std::vector<std::size_t> shape() const {
    std::vector<std::size_t> sizes;
    const Row row = RowReader(shape_text(), ',').next().value_or(Row());
    for (const std::string& cell : row.cells) {
      const char* end = cell.data() + cell.size();
      if (std::from_chars(cell.data(), end, sizes.emplace_back()).ec != std::errc()) damaged();
    }
    return sizes;
  }

  void read_shape() {
    const std::string_view text = shape_text();
    std::vector<std::size_t> shape = this->shape();
    if (std::ranges::count(shape, 0) > 0) fail("it has no rows");
    std::erase(shape, 1);  // a model's batches of one, stacked, are (N, 1, D)
    if (shape.empty() || shape.size() > 2) {
      fail(fmt::format("its shape is ({}), but must be (rows, values) or (values,)", text));
    }
    dim_ = shape.back();
    rows_ = shape.size() == 2 ? shape.front() : 1;
    if (dim_ > kMaxDim || rows_ > kMaxRows) {
      fail(fmt::format("its shape is ({}), but the limit is {} rows of {} values", text, kMaxRows,
                       kMaxDim));
    }
  }

  std::vector<float> transposed(const std::vector<float>& columns) const {
    std::vector<float> values(columns.size());
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t column = 0; column < dim_; ++column) {
        values[row * dim_ + column] = columns[column * rows_ + row];
      }
    }
    return values;
  }

  [[noreturn]] void damaged() const { fail("its .npy header is damaged; save it again"); }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", source_, cause));
  }

  std::istream& file_;
  const std::string& source_;
  std::string header_;
  const Type* type_ = nullptr;
  bool big_endian_ = false, by_columns_ = false;
  std::size_t rows_ = 0, dim_ = 0;
};

}  // namespace

Embeddings::Storage read_npy(std::istream& file, const std::string& source) {
  return NpyReader(file, source).read();
}

NpyOutline outline_of_npy(std::istream& file, const std::string& source) {
  return NpyReader(file, source).outline();
}

std::vector<std::string> read_npy_names(std::istream& file, const std::string& source,
                                        std::size_t rows) {
  return NpyReader(file, source).read_names(rows);
}

}  // namespace faceveil::host
