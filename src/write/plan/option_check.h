#pragma once

#include "src/write/write_request.h"

/* Refuses options that contradict one another or lack a partner. Needs no body, and no I/O. */
bool write_request_check(const WriteRequest *request, Fault **fault);
