#include "src/pipeline/copy/source_turn.h"

#include <pthread.h>

#define POLL_INTERVAL (5 * G_TIME_SPAN_MILLISECOND)

struct SourceTurn {
    pthread_mutex_t lock;
    _Atomic int waiting;
};

SourceTurn *source_turn_new(void)
{
    SourceTurn *turn = g_new0(SourceTurn, 1);

    pthread_mutex_init(&turn->lock, NULL);
    return turn;
}

void source_turn_free(SourceTurn *turn)
{
    pthread_mutex_destroy(&turn->lock);
    g_free(turn);
}

bool source_turn_try(SourceTurn *turn)
{
    return !turn || pthread_mutex_trylock(&turn->lock) == 0;
}

void source_turn_take(SourceTurn *turn, Endpoint *target)
{
    if (!turn)
        return;
    turn->waiting++;
    for (; !source_turn_try(turn); g_usleep(POLL_INTERVAL))
        endpoint_keep_alive(target);
    turn->waiting--;
}

void source_turn_release(SourceTurn *turn)
{
    if (turn)
        pthread_mutex_unlock(&turn->lock);
}

bool source_turn_is_awaited(const SourceTurn *turn)
{
    return turn && turn->waiting > 0;
}

void source_turn_keep_alive(SourceTurn *turn, Endpoint *source)
{
    if (!source_turn_try(turn))
        return;
    endpoint_keep_alive(source);
    source_turn_release(turn);
}
