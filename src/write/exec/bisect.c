#include "src/write/exec/bisect.h"

#include <glib.h>
#include <stdint.h>

size_t bisect_next_size(const Bisect *bisect)
{
    if (!bisect->suspects && !bisect->has_found_any)
        return SIZE_MAX;
    size_t size = MAX(bisect->usual_good_run * 2 / 3, bisect->good_run);
    if (bisect->suspects)
        size = bisect->last_is_blamed ? bisect->suspects - 1 : bisect->suspects / 2;
    return MAX(size, 1);
}

void bisect_found(Bisect *bisect)
{
    size_t usual = bisect->has_found_any ? bisect->usual_good_run : bisect->good_run;
    *bisect = (Bisect){ .has_found_any = true, .usual_good_run = (usual + bisect->good_run) / 2 };
}

void bisect_passed(Bisect *bisect, size_t size)
{
    bisect->good_run += size;
    /* Records that fail together and pass alone cost as much as bad ones do. */
    if (bisect->suspects == size)
        bisect_found(bisect);
    else if (bisect->suspects)
        bisect->suspects -= size;
}

void bisect_failed(Bisect *bisect, size_t size, size_t suspect)
{
    /* If the server blames a late record twice running, halve: following it would be quadratic. */
    bool misled = bisect->last_is_blamed && suspect > size / 2;
    bisect->last_is_blamed = suspect < size && !misled;
    bisect->suspects = bisect->last_is_blamed ? suspect + 1 : size;
}
