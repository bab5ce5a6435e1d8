// Reading what users type, and telling them what is wrong with it.
#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Bad usage or input, or an output that can't be written: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void reject(std::format_string<Arguments...> format, Arguments&&... arguments) {
  throw UsageError(std::format(format, std::forward<Arguments>(arguments)...));
}

/// Rejects `name` as not one of `valid`, suggesting the nearest and listing them all.
[[noreturn]] void reject_unknown(std::string_view kind, std::string_view name,
                                 const std::vector<std::string>& valid);

std::string_view trim(std::string_view text);

std::string lowercase(std::string_view text);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// With control characters spelled out, so that it can't move a terminal's cursor.
std::string printable(std::string_view text);

/// The start of a user's text, fit for a message.
std::string excerpt(std::string_view text);

/// One word to a POSIX shell, whatever it holds.
std::string shell_word(std::string_view text);

/// `12.3 GB`: three digits and a decimal prefix before `unit`.
std::string with_prefix(double value, std::string_view unit);

/// How many of a unit (ns, us, ms or s) make a second.
double units_per_second(std::string_view unit);

/// Quoted where needed, and with a leading apostrophe if a spreadsheet would take it as a formula.
std::string csv_cell(std::string_view text);

/// Three digits, in `unit` or if that is empty in the one that reads best.
std::string time_text(double seconds, std::string unit = "");

/// `5` or `5%`. Throws UsageError in the name of `flag`.
double parse_percent(std::string_view flag, std::string_view text);

}  // namespace bench
