// The file beside an idface gallery that holds its blocks. It knows nothing of which are live:
// SQLite commits that.
#pragma once

#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/idface/params.hpp"

#include "host/base/posix.hpp"

namespace faceveil::host {

inline constexpr char kColumnsSuffix[] = "-columns";
// The gallery's path, links followed, and that.
std::filesystem::path columns_path(const std::filesystem::path& gallery);

// A failure of the disk throws Error; a file that is missing, short or another gallery's, Refused.
class ColumnFile {
 public:
  using Ciphertext = kernels::idface::Ciphertext;
  // Random, and in both of a gallery's files.
  using Mark = std::array<std::uint8_t, 16>;
  enum class Mode { Read, Write, Create };  // the last makes it if there is none

  // `changes` is how many the tables have seen. Tables that are behind the file are refused, since
  // the places that they take for spare would hold the only copy of later blocks.
  ColumnFile(std::filesystem::path path, const Mark& mark, std::int64_t changes,
             std::size_t columns, Mode mode);

  // Whether a change has begun, and its leftovers have not been erased yet.
  bool untidy() const { return header_.untidy != 0; }
  void set_untidy(bool untidy);
  // Whether any program has it open to write.
  bool has_writer() const;

  // From the first of a block's columns.
  void read(std::size_t place, std::span<Ciphertext> columns) const;
  void write(std::size_t place, std::span<const Ciphertext> block);
  // Erases every other place, and gives its room back.
  void keep_only(const std::vector<bool>& used);
  // Returns when all changes are on the disk.
  void sync();

  // The file in memory, where it stays up to date. Pages are read when they are touched.
  class Mapping {
   public:
    Mapping(const ColumnFile& file, std::size_t places);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    const Ciphertext* at(std::size_t place) const;
    // Whether it still maps that many places of the file at that path.
    bool covers(const std::filesystem::path& path, std::size_t places) const;

   private:
    std::size_t block_bytes_, bytes_;
    struct stat status_;
    void* memory_ = nullptr;
  };

 private:
  struct Header {
    std::array<char, 16> magic = {'f', 'v', ' ', 'c', 'o', 'l', 'u', 'm',
                                  'n', 's', 0,   0,   0,   0,   0,   1};
    Mark mark{};
    std::int64_t changes = 0, untidy = 0;
  };

  void require(bool succeeded, const char* doing) const;
  struct stat status() const;
  void write_at(std::size_t offset, std::span<const std::byte> bytes);
  void erase(std::size_t first, std::size_t end);
  [[noreturn]] void cut_short() const;

  std::filesystem::path path_;
  std::size_t block_bytes_;
  Descriptor file_;
  Header header_;
};

}  // namespace faceveil::host
