/* Gives jobs the source's one transaction in turns. */
#pragma once

#include "src/pipeline/copy/endpoint.h"

typedef struct SourceTurn SourceTurn;

SourceTurn *source_turn_new(void);
void source_turn_free(SourceTurn *turn);

/* With only one job, `turn` is NULL in these four. The job's target is kept alive as it waits. */
bool source_turn_try(SourceTurn *turn);
void source_turn_take(SourceTurn *turn, Endpoint *target);
void source_turn_release(SourceTurn *turn);
bool source_turn_is_awaited(const SourceTurn *turn);

/* Pings the source unless a job is reading it. */
void source_turn_keep_alive(SourceTurn *turn, Endpoint *source);
