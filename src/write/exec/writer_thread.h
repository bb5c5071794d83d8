/* Has a writer work on one batch, on a thread of its own, while its caller prepares the next. */
#pragma once

#include "src/write/exec/writer.h"

typedef struct WriterThread WriterThread;

/* Without `overlap`, or if no thread can be had, the rows are written as they are handed over. */
WriterThread *writer_thread_new(Writer *writer, bool overlap);

/* Waits for the rows in hand. */
void writer_thread_free(WriterThread *thread);

/*
 * Waits for the rows before, and fails if they did. The new rows, the writer and its job belong
 * to the thread until the next of these calls returns.
 */
bool writer_thread_submit(WriterThread *thread, Row *rows, size_t count, Fault **fault);
bool writer_thread_wait(WriterThread *thread, Fault **fault);
