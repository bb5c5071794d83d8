/* Runs a directory's query. It blocks. */
#pragma once

#include "pool/driver/driver.h"
#include "src/config/directory_source.h"

/* `control` is the connection's pool. Leaves a transaction for the caller to roll back. */
Directory *directory_query_run(const DirectorySettings *settings, const PoolConfig *control,
                               Connection *connection, Fault **fault);
