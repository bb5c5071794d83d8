/* Has a writer work on one batch, on a thread of its own, while its caller prepares the next. */
#pragma once

#include "src/write/exec/writer.h"

typedef struct WriterThread WriterThread;

/* Without `overlap`, or if no thread can be had, the rows are written as they are handed over. */
WriterThread *writer_thread_new(Writer *writer, bool overlap);

/* Waits for the rows in hand. */
void writer_thread_free(WriterThread *writer_thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WriterThread, writer_thread_free)

/*
 * Waits for the rows before, and fails if they did. The new rows, the writer and its job are the
 * courier's until the next of these calls returns.
 */
bool writer_thread_submit(WriterThread *writer_thread, Row *rows, size_t count, Fault **fault);
bool writer_thread_wait(WriterThread *writer_thread, Fault **fault);
