#include "tools/report/grid.h"

#include <algorithm>
#include <format>

#include "benchmarks/harness/text.h"

namespace report {

std::string escaped(const std::string& text, const std::string& format) {
  if (format == "csv") return bench::csv_cell(text);
  if (format != "markdown") return bench::printable(text);
  std::string result;
  for (const char letter : bench::printable(text)) {
    // A zero-width space keeps GitHub from turning a name into a mention or a link to an issue.
    if (letter == '@' || letter == '#') {
      result += std::string(1, letter) + "&#8203;";
    } else if (std::string_view("<>&|").find(letter) != std::string_view::npos) {
      result += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : letter == '&' ? "&amp;" : "\\|";
    } else {
      if (std::string_view("\\`*_[]~$!").find(letter) != std::string_view::npos) result += '\\';
      result += letter;
    }
  }
  return result;
}

std::string render(const Grid& grid, const std::string& format) {
  // One very long name must not pad every line.
  constexpr size_t kWidestColumn = 100;
  Grid cells = grid;
  std::vector<size_t> widths(grid.front().size());
  for (std::vector<std::string>& line : cells) {
    line.resize(widths.size());
    for (size_t column = 0; column < line.size(); ++column) {
      line[column] = escaped(line[column], format);
      widths[column] = std::clamp(line[column].size(), widths[column], kWidestColumn);
    }
  }
  std::string text;
  for (std::vector<std::string>& line : cells) {
    if (format == "text") {
      for (size_t column = 0; column < line.size(); ++column) {
        line[column] = column == 0 ? std::format("{:<{}}", line[column], widths[column])
                                   : std::format("{:>{}}", line[column], widths[column]);
      }
    }
    const std::string joined = bench::join(line, format == "csv"    ? ","
                                                 : format == "text" ? "  "
                                                                    : " | ");
    text += format == "markdown" ? "| " + joined + " |\n"
                                 : joined.substr(0, joined.find_last_not_of(' ') + 1) + "\n";
    if (format != "markdown" || &line != cells.data()) continue;
    text += "|---";
    for (size_t column = 1; column < line.size(); ++column) text += "|--:";
    text += "|\n";
  }
  return text;
}

}  // namespace report
