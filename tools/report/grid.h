// A table of text, in which every cell stays text whatever the format.
#pragma once

#include <string>
#include <vector>

namespace report {

/// The first line is the header. The first column is set left and the others right.
using Grid = std::vector<std::vector<std::string>>;

/// `format` is text, markdown or csv.
std::string render(const Grid& grid, const std::string& format);

/// A line of prose, in text or markdown.
std::string escaped(const std::string& text, const std::string& format);

}  // namespace report
