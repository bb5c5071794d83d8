/* One borrower, from the queue to a worker and back, with a dead connection replaced unseen. */
#include "pool/driver/connection.h"
#include "src/tenant/tenant.h"

enum {
    MOST_RERUNS = 2
};

typedef enum {
    LOAN_WAITING,
    LOAN_DUE, /* granted or refused, and in the lender's due_loans */
    LOAN_RUNNING,
    LOAN_RESTING,
} LoanState;

struct Loan {
    Waiter waiter; /* first, so that each is the other */
    GList due_link;
    LoanState state;
    Tenant *tenant;
    Task task;
    void *data;
    bool kept;
    bool unwanted;
    guint reruns;

    /* While it has a slot: the tenant's, as they were when it was granted. */
    Slot *slot;
    Connection *connection;
    const PoolConfig *config;
    Database *database;

    /* The worker's, while it runs. */
    bool test_first;
    LoanNext next;
    Return how;
    Fault *fault; /* why the task did not run */
};

Loan *tenant_borrow(Tenant *tenant, GTimeSpan max_wait, const Task *task, void *data)
{
    Loan *loan = g_new(Loan, 1);

    *loan =
        (Loan){ .due_link.data = loan, .tenant = tenant_ref(tenant), .task = *task, .data = data };
    pool_borrow(tenant->pool, &loan->waiter, max_wait);
    return loan;
}

static void loan_free(Loan *loan)
{
    if (loan->tenant->lender->draining)
        lender_call_soon(loan->tenant->lender);
    listing_mark_used(&loan->tenant->listing);
    tenant_unref(loan->tenant);
    fault_free(loan->fault);
    g_free(loan);
}

static void make_due(Loan *loan)
{
    Lender *lender = loan->tenant->lender;

    loan->state = LOAN_DUE;
    g_queue_push_tail_link(&lender->due_loans, &loan->due_link);
    lender_call_soon(lender);
}

void loan_grant(Waiter *waiter, Slot *slot)
{
    Loan *loan = (Loan *)waiter;

    loan->slot = slot;
    loan->connection = slot_connection(slot);
    loan->config = pool_config_ref(loan->tenant->config);
    loan->database = tenant_use_database(loan->tenant);
    loan->test_first = slot_needs_test(slot);
    make_due(loan);
}

void loan_refuse(Waiter *waiter, Fault *taken)
{
    Loan *loan = (Loan *)waiter;

    loan->fault = taken;
    make_due(loan);
}

static void give_back(Loan *loan, Return how, bool again)
{
    g_clear_pointer(&loan->config, pool_config_unref);
    g_clear_pointer(&loan->database, database_unref);
    loan->connection = NULL;
    if (again) {
        loan->state = LOAN_WAITING;
        fault_clear(&loan->fault);
    }
    slot_return(g_steal_pointer(&loan->slot), how, again ? &loan->waiter : NULL);
}

static Return clean_up(const Loan *loan)
{
    if (loan->connection->broken)
        return RETURN_SERVER_LOST;
    if (!connection_clean(loan->connection, &loan->config->login))
        return RETURN_SPOILT;
    if (loan->config->pool.test_on_return &&
        !pool_config_test(loan->config, loan->connection, NULL))
        return RETURN_FAILED_TEST;
    return RETURN_SOUND;
}

static void do_task(void *data)
{
    Loan *loan = data;

    if (loan->test_first && !pool_config_test(loan->config, loan->connection, &loan->fault)) {
        /* A server that is silent would cost the same wait on each of its other connections. */
        loan->how = loan->fault->code == FAULT_TIMEOUT ? RETURN_SERVER_LOST : RETURN_FAILED_TEST;
        return;
    }
    loan->test_first = false;
    loan->next =
        loan->task.work ? loan->task.work(loan->connection, loan->database, loan->data) : LOAN_END;
    if (loan->next != LOAN_KEEP)
        loan->how = clean_up(loan);
}

static void conclude(Loan *loan)
{
    if (loan->task.done)
        loan->task.done(loan->data, loan->fault);
    loan_free(loan);
}

static bool deserves_another(Loan *loan)
{
    if (loan->kept || loan->unwanted)
        return false;
    if (loan->fault)
        return !slot_is_new_to(loan->slot, &loan->waiter);
    return loan->next == LOAN_AGAIN && loan->reruns++ < MOST_RERUNS;
}

static void after_task(void *data)
{
    Loan *loan = data;

    loan->state = LOAN_RESTING;
    if (loan->fault) {
        loan->fault->code = FAULT_UNAVAILABLE;
        fault_prefix(&loan->fault,
                     "a connection of pool \"%s\" failed its test: ", tenant_name(loan->tenant));
    } else if (loan->next == LOAN_KEEP) {
        loan->kept = true;
        loan->task.done(loan->data, NULL);
        return;
    }

    bool again = deserves_another(loan);
    give_back(loan, loan->connection->interrupted ? RETURN_SPOILT : loan->how, again);
    if (!again)
        conclude(loan);
}

static void dispatch(Loan *loan)
{
    void (*start)(void *data) = loan->task.start;

    loan->state = LOAN_RUNNING;
    loan->task.start = NULL;
    if (start)
        start(loan->data);
    workers_run(loan->tenant->lender->workers, do_task, after_task, loan);
}

void loan_proceed(Loan *loan)
{
    g_queue_unlink(&loan->tenant->lender->due_loans, &loan->due_link);
    loan->state = LOAN_RESTING;
    if (loan->fault)
        conclude(loan);
    else
        dispatch(loan);
}

void loan_run(Loan *loan, const Task *task, void *data)
{
    g_assert(loan->state == LOAN_RESTING);
    loan->task = *task;
    loan->data = data;
    make_due(loan);
}

void loan_end(Loan *loan)
{
    loan_run(loan, &(Task){ NULL }, NULL);
}

bool loan_cancel(Loan *loan)
{
    if (loan->kept || loan->state == LOAN_RUNNING || loan->state == LOAN_RESTING) {
        loan->unwanted = true;
        return false;
    }
    if (loan->state == LOAN_WAITING)
        pool_cancel(&loan->waiter);
    else
        g_queue_unlink(&loan->tenant->lender->due_loans, &loan->due_link);
    if (loan->slot)
        give_back(loan, RETURN_UNUSED, false);
    loan_free(loan);
    return true;
}

void loan_interrupt(Loan *loan)
{
    if (loan->connection) {
        loan->unwanted = true;
        loan->connection->interrupted = true;
    }
}
