/* One call of a script's transform: from a record to those that take its place. */
#pragma once

#include "src/record/script/sandbox.h"
#include "src/record/source.h"

typedef struct {
    const Record *original; /* in the chunk's arena */
    const InputLimits *limits;
    Chunk *chunk;
} Transform;

/* For SandboxRun.function, with a Transform. Adds records to the chunk, even if it then fails. */
int transform_run(lua_State *lua);

/* A record without fields, that stands in the original's place in the input. */
Record transform_empty_record(const Transform *transform);
