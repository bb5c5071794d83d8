#include "src/write/exec/siblings.h"

#include "src/write/exec/transaction.h"

size_t siblings_count_whole(const Row *rows, size_t count)
{
    size_t whole = 0;

    for (size_t i = 0; i < count; i++) {
        bool has_next = rows[i].record->has_next_sibling;
        if (rows[i].fault && (has_next || i > whole))
            break;
        if (!has_next)
            whole = i + 1;
    }
    return whole;
}

size_t siblings_count(const Row *rows, size_t count)
{
    size_t size = 1;

    while (size < count && rows[size - 1].record->has_next_sibling)
        size++;
    return size;
}

static bool check_can_roll_back(const Row *rows, size_t count, Fault **fault)
{
    for (const Row *row = rows; row < rows + count; row++) {
        if (row->plan && row->plan->may_commit)
            return fault_set(fault, FAULT_NONTRANSACTIONAL,
                             "the records that a script makes of one are written all or none, "
                             "but this write cannot be rolled back");
    }
    return true;
}

bool siblings_hold(Job *job, const Row *rows, size_t count, Fault **fault)
{
    HeldSiblings *held = &job->attempt.siblings;
    const ResultBuilder *builder = &job->builder;

    if (!check_can_roll_back(rows, count, fault))
        return false;
    if (held->are_held)
        return true;
    bool needs_savepoint =
        job->use_savepoints && job->connection->dialect->has_savepoints && job->scope != SCOPE_NONE;
    if (needs_savepoint && !transaction_savepoint(job, SAVEPOINT_SET, NULL, fault))
        return false;
    *held = (HeldSiblings){ true, needs_savepoint, builder->counts, builder->rows,
                            result_list_size(builder->result->returned) };
    return true;
}

bool siblings_release(Job *job, Fault **fault)
{
    bool has_savepoint = job->attempt.siblings.has_savepoint;

    job->attempt.siblings = (HeldSiblings){ 0 };
    return !has_savepoint || transaction_savepoint(job, SAVEPOINT_RELEASE, NULL, fault);
}

/* The next attempt will know the record to be bad, and so send none of the siblings. */
static bool abort_for_record(Job *job, const Fault *cause, Fault **fault)
{
    job->attempt.aborted_by = ABORTED_BY_RECORD;
    return fault_pass(fault, fault_copy(cause));
}

bool siblings_undo(Job *job, Fault *cause, Fault **fault)
{
    HeldSiblings held = job->attempt.siblings;
    ResultBuilder *builder = &job->builder;
    if (!held.are_held || builder->counts.extra == held.counts.extra)
        return siblings_release(job, fault);

    job->attempt.siblings = (HeldSiblings){ 0 };
    if (job->scope != SCOPE_NONE && !held.has_savepoint)
        return abort_for_record(job, cause, fault);
    if (held.has_savepoint && !transaction_savepoint(job, SAVEPOINT_UNDO, cause, fault))
        return false;
    if (cause->partial_rollback)
        return abort_for_record(job, cause, fault);
    schema_check_forget_locks(job->attempt.schema_check);
    builder->counts = held.counts;
    builder->rows = held.rows;
    result_list_truncate(&builder->result->returned, held.returned_size);
    return true;
}
