/* Refuses options that contradict one another or lack a partner. Needs no body, and no I/O. */
#pragma once

#include "src/write/write_request.h"

enum {
    LONGEST_KEY = 255 /* and the longest name of a watermark */
};

bool option_check_request(const WriteRequest *request, Fault **fault);
