#pragma once

#include <expected>
#include <span>
#include <string>
#include <string_view>

#include "kube/access/access.h"

namespace slicepack {

// Merges the files as kubectl does: the first file to define a name, or the current context, wins.
// Paths in a file are relative to its folder. An empty `context` means the current context.
std::expected<Access, std::string> read_kubeconfig(std::span<const std::string> paths,
                                                   const std::string& context);

// An HTTP proxy's URL. Without a scheme, http is meant.
std::expected<Url, std::string> parse_proxy(std::string_view text);

}  // namespace slicepack
