#include "benchmarks/harness/npy.h"

#include <cstring>
#include <format>
#include <fstream>

#include "benchmarks/harness/text.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kLongestHeader = 1 << 16;
/// NumPy's type codes, in the order of DType.
constexpr std::array<std::string_view, 6> kTypeCodes = {"f4", "f8", "f2", "u2", "i8", "u1"};

std::string_view type_code(DType dtype) { return kTypeCodes[static_cast<size_t>(dtype)]; }

std::string tuple_text(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(std::to_string(size));
  return "(" + join(sizes, ", ") + (sizes.size() == 1 ? ",)" : ")");
}

/// What follows `key` and its colon in the header's dictionary; empty if there is none.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', std::min(header.find(key), header.size()));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

struct Layout {
  bool column_major;
  bool big_endian;
};

/// Leaves the file at its first element.
Layout read_header(std::ifstream& file, const std::filesystem::path& path, const TensorSpec& spec) {
  const std::string name = printable(path.string());
  if (!file) reject("can't read {}: {}", name, std::strerror(errno));
  std::string start(kMagic.size() + 2, '\0');
  file.read(start.data(), start.size());
  if (!file || !start.starts_with(kMagic)) reject("{} is not an .npy file", name);
  uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), start[kMagic.size()] == 1 ? 2 : 4);
  std::string header(std::min(length, kLongestHeader), '\0');
  file.read(header.data(), header.size());
  const std::string_view type = after_key(header, "descr");
  const std::string_view tuple = after_key(header, "shape");
  if (!file || length > kLongestHeader || type.size() < 5 || !tuple.starts_with('(')) {
    reject("{} has a damaged header", name);
  }

  const std::string_view descriptor = type.substr(1, type.find(type[0], 1) - 1);
  if (descriptor.size() != 3 || descriptor.substr(1) != type_code(spec.dtype)) {
    reject("{} has type '{}', but tensor {} is {} ('<{}')", name, excerpt(descriptor), spec.name,
           name_of(spec.dtype), type_code(spec.dtype));
  }

  const std::string_view sizes = tuple.substr(1, tuple.find(')') - 1);
  std::vector<std::string_view> found = split(sizes, ',');
  std::erase_if(found, [](std::string_view size) { return size.empty() || size == "1"; });
  std::vector<std::string> wanted;
  for (const int64_t size : spec.shape) {
    if (size != 1) wanted.push_back(std::to_string(size));
  }
  if (!std::ranges::equal(found, wanted)) {
    reject("{} has shape ({}), but tensor {} is {}", name, excerpt(sizes), spec.name,
           tuple_text(spec.shape));
  }

  const std::streamoff first = file.tellg();
  const std::streamoff stored = file.seekg(0, std::ios::end).tellg() - first;
  if (stored != spec.bytes())
    reject("{} has {} bytes of data where its shape needs {}", name, stored, spec.bytes());
  file.seekg(first);
  return {after_key(header, "fortran_order").starts_with("True"), descriptor[0] == '>'};
}

void to_row_major(Tensor& tensor) {
  const std::vector<std::byte> source(tensor.bytes().begin(), tensor.bytes().end());
  const Shape strides = tensor.shape().row_major_strides();
  const int64_t width = size_of(tensor.spec().dtype);
  for (int64_t from = 0; from < tensor.size(); ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (int axis = 0; axis < strides.rank(); rest /= tensor.shape()[axis++]) {
      to += rest % tensor.shape()[axis] * strides[axis];
    }
    std::memcpy(&tensor.bytes()[to * width], &source[from * width], width);
  }
}

}  // namespace

void check_npy(const std::filesystem::path& path, const TensorSpec& spec) {
  std::ifstream file(path, std::ios::binary);
  read_header(file, path, spec);
}

void read_npy(const std::filesystem::path& path, Tensor& tensor) {
  std::ifstream file(path, std::ios::binary);
  const Layout layout = read_header(file, path, tensor.spec());
  if (!file.read(tensor.data<char>(), tensor.spec().bytes())) {
    reject("can't read {}: {}", printable(path.string()), std::strerror(errno));
  }
  const int64_t width = size_of(tensor.spec().dtype);
  for (int64_t index = 0; layout.big_endian && index < tensor.size(); ++index) {
    std::ranges::reverse(tensor.bytes().subspan(index * width, width));
  }
  if (layout.column_major) to_row_major(tensor);
}

void write_npy(const std::filesystem::path& path, const TensorSpec& spec, const void* data) {
  std::string header = std::format("{{'descr': '<{}', 'fortran_order': False, 'shape': {}, }}",
                                   type_code(spec.dtype), tuple_text(spec.shape));
  // With the magic, the version and the length before it, the header ends on a multiple of 64.
  constexpr int64_t kPreamble = kMagic.size() + 4;
  header.resize(kernels::round_up(kPreamble + header.size() + 1, 64) - kPreamble, ' ');
  header.back() = '\n';
  std::ofstream file(path, std::ios::binary);
  file << kMagic << '\1' << '\0' << static_cast<char>(header.size())
       << static_cast<char>(header.size() >> 8) << header;
  if (!file.write(static_cast<const char*>(data), spec.bytes()).flush()) {
    reject("can't write {}: {}", printable(path.string()), std::strerror(errno));
  }
}

}  // namespace bench
