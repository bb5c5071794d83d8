/* Sums of money as spreadsheets and accountants write them: $5, (5.00), -12,50 €, EUR 5. */
#pragma once

#include "src/core/span.h"

enum {
    MAX_CURRENCY_SIZE = 7 /* three letters and a symbol */
};

typedef struct {
    Span number;   /* without its sign, if `negative` is set */
    Span currency; /* empty if there is none */
    bool negative;
} Amount;

/* `text` is trimmed. If it has no currency or parentheses, it is all `number`. */
Amount amount_split(Span text);
