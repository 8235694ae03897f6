#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "model/config.h"

namespace slicepack {

// Reads the configuration file. An absent key keeps its default; a map in the file replaces the
// default map. The error is "PATH:LINE: CAUSE".
std::expected<Config, std::string> load_config(const std::string& path);

// The two halves of load_config. `source` stands for the path in errors.
std::expected<std::string, std::string> read_config_text(const std::string& path);
std::expected<Config, std::string> parse_config(std::string_view text, std::string_view source);

// Whether the text has only white space and comments.
bool is_blank_document(std::string_view text);

// Like parse_config, but refuses a blank text, which is more likely a file that was cut short than
// a wish to drop every setting.
std::expected<Config, std::string> parse_whole_config(std::string_view text,
                                                      std::string_view source);

}  // namespace slicepack
