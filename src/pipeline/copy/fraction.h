/* The one spelling of a number or time whose fraction may end in zeros. */
#pragma once

#include <string.h>

#include "src/core/span.h"

static inline Span fraction_trim(Span text)
{
    if (!memchr(text.data, '.', text.size))
        return text;
    while (text.data[text.size - 1] == '0')
        text.size--;
    text.size -= text.data[text.size - 1] == '.';
    return text;
}
