#include "src/record/xlsx/cached_spool.h"

enum {
    WRITE_SIZE = 64 * 1024,
    CACHE_PAGE_SIZE = 512,
    CACHE_PAGE_COUNT = 2048,
};

typedef struct {
    int64_t number;
    char bytes[CACHE_PAGE_SIZE];
} CachePage;

struct CachedSpool {
    Spool *spool;
    GString *unwritten;
    CachePage *pages[CACHE_PAGE_COUNT]; /* each page has one place; NULL until it is used */
};

CachedSpool *cached_spool_new(Spool *taken)
{
    CachedSpool *spool = g_new0(CachedSpool, 1);
    spool->spool = taken;
    spool->unwritten = g_string_new(NULL);
    return spool;
}

void cached_spool_free(CachedSpool *spool)
{
    for (size_t i = 0; i < CACHE_PAGE_COUNT; i++)
        g_free(spool->pages[i]);
    g_string_free(spool->unwritten, true);
    spool_free(spool->spool);
    g_free(spool);
}

static bool flush(CachedSpool *spool, Fault **fault)
{
    if (!spool_append(spool->spool, (Span){ spool->unwritten->str, spool->unwritten->len }, fault))
        return false;
    g_string_truncate(spool->unwritten, 0);
    return true;
}

bool cached_spool_append(CachedSpool *spool, Span bytes, Fault **fault)
{
    if (spool->unwritten->len + bytes.size > WRITE_SIZE)
        return flush(spool, fault) && spool_append(spool->spool, bytes, fault);
    g_string_append_len(spool->unwritten, bytes.data, (gssize)bytes.size);
    return true;
}

int64_t cached_spool_size(const CachedSpool *spool)
{
    return spool_size(spool->spool) + (int64_t)spool->unwritten->len;
}

static const CachePage *load_page(CachedSpool *spool, int64_t number, Fault **fault)
{
    CachePage **page = &spool->pages[number % CACHE_PAGE_COUNT];
    if (*page && (*page)->number == number)
        return *page;
    if (!*page)
        *page = g_new(CachePage, 1);
    ssize_t count =
        spool_read(spool->spool, number * CACHE_PAGE_SIZE, (*page)->bytes, CACHE_PAGE_SIZE, fault);
    (*page)->number = count < 0 ? -1 : number;
    return count < 0 ? NULL : *page;
}

bool cached_spool_read(CachedSpool *spool, int64_t offset, char *buffer, size_t size, Fault **fault)
{
    if (spool->unwritten->len > 0 && !flush(spool, fault))
        return false;
    if (size > CACHE_PAGE_SIZE)
        return spool_read(spool->spool, offset, buffer, size, fault) >= 0;
    while (size > 0) {
        const CachePage *page = load_page(spool, offset / CACHE_PAGE_SIZE, fault);
        if (!page)
            return false;
        size_t start = (size_t)(offset % CACHE_PAGE_SIZE);
        size_t count = MIN(size, CACHE_PAGE_SIZE - start);
        buffer = mempcpy(buffer, page->bytes + start, count);
        offset += (int64_t)count;
        size -= count;
    }
    return true;
}
