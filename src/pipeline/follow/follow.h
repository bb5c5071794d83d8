/* put --follow: an endless stream, written as a series of requests that each take effect once. */
#pragma once

#include "src/cli/cmd/send_files.h"

extern const Option follow_flags[];

/* As send_files. It takes over SIGINT and SIGTERM, so no other thread may have been started. */
ExitStatus follow_stream(const Arguments *arguments, const Destination *destination,
                         const char *const *inputs);
