/*
 * Keeps a spreadsheet from running text in CSV. Such text is written with an apostrophe before it,
 * and read without.
 */
#pragma once

#include "src/record/source.h"

#define FORMULA_ESCAPE '\''

/*
 * Whether the text starts with =, or starts with +, - or @ and holds a call or a reference to
 * another sheet, file or program. Spaces and apostrophes before that are passed over, so text that
 * only looks escaped is escaped too, and every text reads back as it was.
 */
bool formula_needs_escape(Span text);

static inline bool formula_is_escaped(Span text)
{
    return text.size > 0 && *text.data == FORMULA_ESCAPE && formula_needs_escape(text);
}

static inline Span formula_unescape(Span text, Formulas formulas)
{
    if (G_LIKELY(!formula_is_escaped(text)) || formulas == FORMULAS_RAW)
        return text;
    return (Span){ text.data + 1, text.size - 1 };
}
