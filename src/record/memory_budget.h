/*
 * The memory that outsized records take, shared by every reader in the process, on any thread.
 * Without it, max_record would be allowed once for each connection.
 */
#pragma once

#include "src/core/fault.h"

/* One reader's part. Starts zeroed. */
typedef struct {
    size_t size;
    bool unbounded; /* one reader at a time may have any size, so that some request always ends */
} Room;

/* Grows it to `size`. Fails with FAULT_UNAVAILABLE, since a wait could be for one's own locks. */
bool room_reserve(Room *room, size_t size, Fault **fault);
void room_release(Room *room);
