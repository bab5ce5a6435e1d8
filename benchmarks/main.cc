#include "benchmarks/harness/app.h"

int main(int argc, char** argv) { return bench::run_main(argc, argv); }
