#include "src/queue/limiter.h"

typedef struct {
    Limiter *limiter;
    Callback *work;
    Callback *done;
    void *data;
} LimitedWork;

static void do_work(void *data)
{
    const LimitedWork *limited = data;
    limited->work(limited->data);
}

static void on_done(void *data)
{
    g_autofree LimitedWork *limited = data;
    Limiter *limiter = limited->limiter;

    if (limiter->waiting.length > 0)
        thread_pool_run(limiter->completions, do_work, on_done,
                        g_queue_pop_head(&limiter->waiting));
    else
        limiter->running--;
    limited->done(limited->data);
}

void limiter_run(Limiter *limiter, Callback *work, Callback *done, void *data)
{
    LimitedWork *limited = g_new(LimitedWork, 1);

    *limited = (LimitedWork){ limiter, work, done, data };
    if (limiter->running == limiter->limit) {
        g_queue_push_tail(&limiter->waiting, limited);
        return;
    }
    limiter->running++;
    thread_pool_run(limiter->completions, do_work, on_done, limited);
}
