/* Lua's string patterns. Unlike Lua's own matcher, this one charges for each step. */
#pragma once

#include "src/record/script/sandbox.h"

typedef struct Pattern Pattern;

typedef struct {
    size_t start;
    size_t end;
    bool is_position; /* the capture is (), and stands for its start */
} PatternRange;

/* Of the string at `index`; it lasts for the run. Without `may_anchor`, ^ stands for itself. */
Pattern *pattern_compile(lua_State *lua, int index, bool may_anchor);

bool pattern_is_anchored(const Pattern *pattern);
int pattern_capture_count(const Pattern *pattern);

/* Whether the pattern matches at exactly this offset. */
bool pattern_match_at(Pattern *pattern, Span subject, size_t offset);

/* Of the pattern's latest match: a capture, from 1, or for 0 the whole. */
PatternRange pattern_capture(const Pattern *pattern, int number);
