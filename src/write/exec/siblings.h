/*
 * The records that a script makes of one are siblings, and are written all or none. So a commit or
 * a reject is always of whole records of the input, and sending those again doubles nothing.
 *
 * Siblings that go in one group need nothing more. Those that go in parts are held together here.
 */
#pragma once

#include "src/write/exec/job.h"

/* How many leading rows can go as a group: none splits a set of siblings, or is a bad one of it. */
size_t siblings_count_whole(const Row *rows, size_t count);

/* How many leading rows are made of the same record as the first. */
size_t siblings_count(const Row *rows, size_t count);

/* Before each part is sent. */
bool siblings_hold(Job *job, const Row *rows, size_t count, Fault **fault);

/* Once the last has been counted. */
bool siblings_release(Job *job, Fault **fault);

/* Takes back those that were sent and counted before a bad one, or else aborts the attempt. */
bool siblings_undo(Job *job, Fault *cause, Fault **fault);
