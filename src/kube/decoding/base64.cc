#include "kube/decoding/base64.h"

#include <openssl/evp.h>

#include <vector>

namespace slicepack {
namespace {

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::expected<std::string, std::string> from_base64(std::string text) {
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  std::vector<unsigned char> bytes(text.size() + 1);
  const int size = EVP_DecodeBlock(bytes.data(), bytes_of(text), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  if (size < padding) return std::unexpected("is not base64");
  return std::string(bytes.begin(), bytes.begin() + size - padding);
}

std::string to_base64(const std::string& text) {
  std::vector<unsigned char> bytes((2 * text.size()) + 5);
  const int size = EVP_EncodeBlock(bytes.data(), bytes_of(text), static_cast<int>(text.size()));
  return {bytes.begin(), bytes.begin() + size};
}

}  // namespace slicepack
