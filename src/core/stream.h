/* Bytes that their reader pulls as it has room for them, on the loop thread. */
#pragma once

#include <sys/types.h>

enum {
    STREAM_PAUSE = 0, /* nothing yet; the reader will be woken */
    STREAM_END = -1,
    STREAM_CUT = -2, /* it broke off, and must not pass for complete */
};

/* Returns how much of `buffer` it filled, or one of the above. */
typedef ssize_t StreamReader(void *data, char *buffer, size_t size);
