# Run at build time with -DSOURCE_DIR and -DOUTPUT: records the commit, if there is one.
cmake_minimum_required(VERSION 4.4)
execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
  WORKING_DIRECTORY ${SOURCE_DIR} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT
  "namespace bench { const char* source_commit() { return \"@commit@\"; } }\n")
