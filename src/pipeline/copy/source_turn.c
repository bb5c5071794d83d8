#include "src/pipeline/copy/source_turn.h"

#define PING_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)

struct SourceTurn {
    GAsyncQueue *free; /* holds the turn itself while no job has it */
    _Atomic int waiting;
};

SourceTurn *source_turn_new(void)
{
    SourceTurn *turn = g_new0(SourceTurn, 1);

    turn->free = g_async_queue_new();
    source_turn_release(turn);
    return turn;
}

void source_turn_free(SourceTurn *turn)
{
    g_async_queue_unref(turn->free);
    g_free(turn);
}

void source_turn_take(SourceTurn *turn, Endpoint *target)
{
    if (!turn)
        return;
    turn->waiting++;
    while (!g_async_queue_timeout_pop(turn->free, PING_INTERVAL))
        endpoint_keep_alive(target);
    turn->waiting--;
}

void source_turn_release(SourceTurn *turn)
{
    if (turn)
        g_async_queue_push(turn->free, turn);
}

bool source_turn_is_awaited(const SourceTurn *turn)
{
    return turn && turn->waiting > 0;
}

void source_turn_keep_alive(SourceTurn *turn, Endpoint *source)
{
    if (!g_async_queue_try_pop(turn->free))
        return;
    endpoint_keep_alive(source);
    source_turn_release(turn);
}
