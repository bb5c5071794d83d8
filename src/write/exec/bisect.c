#include "src/write/exec/bisect.h"

#include <glib.h>
#include <stdint.h>

size_t search_next_size(const Search *search)
{
    if (!search->doubt && !search->has_had_trouble)
        return SIZE_MAX;
    size_t size = MAX(search->usual_calm * 2 / 3, search->calm);
    if (search->doubt)
        size = search->last_named ? search->doubt - 1 : search->doubt / 2;
    return MAX(size, 1);
}

void search_found(Search *search)
{
    size_t usual = search->has_had_trouble ? search->usual_calm : search->calm;
    *search = (Search){ .has_had_trouble = true, .usual_calm = (usual + search->calm) / 2 };
}

void search_passed(Search *search, size_t size)
{
    search->calm += size;
    /* Records that fail together and pass alone cost as much as bad ones do. */
    if (search->doubt == size)
        search_found(search);
    else if (search->doubt)
        search->doubt -= size;
}

void search_failed(Search *search, size_t size, size_t suspect)
{
    /* A server that keeps blaming late records would have the same ones sent over and over. */
    bool misled = search->last_named && suspect > size / 2;
    search->last_named = suspect < size && !misled;
    search->doubt = search->last_named ? suspect + 1 : size;
}
