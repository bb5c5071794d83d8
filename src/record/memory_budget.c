#include "src/record/memory_budget.h"

#include <stdatomic.h>

enum {
    ORDINARY_SIZE = 3 * 1024 * 1024,
    SHARED_SIZE = 32 * 1024 * 1024,
};

static atomic_size_t reserved;
static atomic_bool one_is_unbounded;

bool room_reserve(Room *room, size_t size, Fault **fault)
{
    if (size <= ORDINARY_SIZE || size <= room->size || room->unbounded)
        return true;
    size_t more = size - room->size;
    room->size = size;
    if (atomic_fetch_add(&reserved, more) + more <= SHARED_SIZE)
        return true;

    if (atomic_exchange(&one_is_unbounded, true)) {
        reserved -= more;
        room->size -= more;
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "other requests have taken the memory for very large records");
    }
    reserved -= size;
    *room = (Room){ .unbounded = true };
    return true;
}

void room_release(Room *room)
{
    if (room->size > 0)
        reserved -= room->size;
    if (room->unbounded)
        one_is_unbounded = false;
    *room = (Room){ 0 };
}
