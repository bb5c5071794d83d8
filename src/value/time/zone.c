#include "src/value/time/zone.h"

#include <stdatomic.h>

#include "src/core/calendar.h"
#include "src/value/time/offset.h"

/* GLib reads a zone's file again unless it is still referenced, so recent zones are kept. */
static void keep_loaded(const char *name, GTimeZone *rules)
{
    static GTimeZone *_Atomic recent[64];

    GTimeZone *old =
        atomic_exchange(&recent[g_str_hash(name) % G_N_ELEMENTS(recent)], g_time_zone_ref(rules));
    if (old)
        g_time_zone_unref(old);
}

/* GLib would also take the path of any file. */
static bool is_zone_name(const char *name)
{
    return g_ascii_isupper(*name) &&
           name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/_+-")] == '\0';
}

bool zone_init(Zone *zone, const char *option, const char *name, Fault **fault)
{
    *zone = (Zone){ 0 };
    if (!name || offset_read(span_of(name), &zone->offset))
        return true;

    *zone = (Zone){ .rules = is_zone_name(name) ? g_time_zone_new_identifier(name) : NULL };
    if (!zone->rules) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s %s is not a known time zone", option, QUOTED(name));
        return fault_hint(fault, "give a name such as Europe/Berlin, or an offset such as +09:00 "
                                 "(in a URL, %%2B09:00)");
    }
    keep_loaded(name, zone->rules);
    return true;
}

void zone_clear(Zone *zone)
{
    g_clear_pointer(&zone->rules, g_time_zone_unref);
}

bool zone_equal(const Zone *a, const Zone *b)
{
    return a->rules == b->rules && a->offset == b->offset;
}

static int interval_at(const Zone *zone, int64_t utc)
{
    return g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, utc);
}

static int offset_at(const Zone *zone, int64_t utc)
{
    return zone->rules ? g_time_zone_get_offset(zone->rules, interval_at(zone, utc)) : zone->offset;
}

bool zone_find_abbreviation(const Zone *zone, int64_t local, Span abbreviation, int *offset)
{
    for (int side = -1; zone->rules && side <= 1; side += 2) {
        int interval = interval_at(zone, local + (int64_t)side * SECONDS_PER_DAY);
        const char *own = g_time_zone_get_abbreviation(zone->rules, interval);
        if (span_equal(abbreviation, span_of(own))) {
            *offset = g_time_zone_get_offset(zone->rules, interval);
            return true;
        }
    }
    return false;
}

int64_t zone_to_local(const Zone *zone, int64_t utc)
{
    return utc + offset_at(zone, utc);
}

int zone_to_utc(const Zone *zone, int64_t local, int64_t *utc)
{
    /* Clocks change at most once in two days, so only these offsets can apply. */
    int before = offset_at(zone, local - SECONDS_PER_DAY);
    int after = offset_at(zone, local + SECONDS_PER_DAY);

    *utc = local - before;
    if (before == after)
        return 1;

    bool early = offset_at(zone, local - before) == before;
    bool late = offset_at(zone, local - after) == after;
    if (!early)
        *utc = local - after;
    return early + late;
}
