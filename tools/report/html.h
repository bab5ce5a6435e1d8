// One self-contained page.
#pragma once

#include "tools/report/result_file.h"

namespace report {

std::string html_page(std::vector<ResultFile> files);

}  // namespace report
