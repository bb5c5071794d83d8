#include "src/value/time/reading.h"

static const char *type_noun(const Conversion *conversion)
{
    TypeKind kind = conversion->type->kind;
    return kind == TYPE_DATE ? "a date" : kind == TYPE_TIME ? "a time of day" : "a timestamp";
}

bool conversion_refuse_as_malformed(const Conversion *conversion)
{
    return conversion_refuse(conversion, "is not %s", type_noun(conversion));
}

/* Lists each date_format under which the text is a date that exists. NULL if none is. */
static char *list_fitting_formats(Span text, bool short_years)
{
    static const char *const formats[][2] = {
        [ORDER_DMY] = { "dd/MM/yyyy", "dd/MM/yy" },
        [ORDER_MDY] = { "MM/dd/yyyy", "MM/dd/yy" },
        [ORDER_YMD] = { "yyyy/MM/dd", "yy/MM/dd" },
    };
    static const DateOrder orders[] = { ORDER_DMY, ORDER_MDY, ORDER_YMD };
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        Moment moment;
        MomentResult result = moment_read(text, &(DateStyle){ orders[i], short_years }, &moment);
        if (result == MOMENT_OK || result == MOMENT_UNKNOWN_ZONE)
            g_string_append_printf(list, "%sdate_format=%s", list->len ? " or " : "",
                                   formats[orders[i]][short_years]);
    }
    return g_string_free(list, list->len == 0);
}

static bool hint_at_formats(const Conversion *conversion, Span text, bool short_years)
{
    g_autofree char *formats = list_fitting_formats(text, short_years);
    return formats && fault_hint(conversion->fault, "set %s%s", formats,
                                 short_years ? ", which reads 1969 to 2068" : "");
}

static bool refuse_moment(const Conversion *conversion, Span text, MomentResult result)
{
    switch (conversion->type->kind == TYPE_TIME ? MOMENT_MALFORMED : result) {
    case MOMENT_IMPOSSIBLE:
        conversion_refuse(conversion, "is not %s that exists", type_noun(conversion));
        return !conversion->converter->options.date_format &&
               hint_at_formats(conversion, text, false);
    case MOMENT_AMBIGUOUS_ORDER:
        conversion_refuse(conversion, "is ambiguous: the day or the month may come first");
        return hint_at_formats(conversion, text, false);
    case MOMENT_AMBIGUOUS_CENTURY:
        conversion_refuse(conversion, "is ambiguous: it has no year of four digits");
        return hint_at_formats(conversion, text, true);
    case MOMENT_NO_YEAR:
        return conversion_refuse(conversion, "has no year");
    default:
        return conversion_refuse_as_malformed(conversion);
    }
}

bool conversion_to_utc(const Conversion *conversion, const Zone *zone, int64_t local, int64_t *utc)
{
    int occurrences = zone_to_utc(zone, local, utc);

    if (occurrences == 1)
        return true;
    conversion_refuse(conversion, "%s in %s, where the clocks change then",
                      occurrences ? "happens twice" : "does not exist",
                      g_time_zone_get_identifier(zone->rules));
    return fault_hint(conversion->fault, "give the value an offset, or set time_zone to one");
}

static bool refuse_zone(const Conversion *conversion, Span name)
{
    conversion_refuse(conversion, "ends in %s, which names no one offset from UTC",
                      excerpt(name).text);
    return fault_hint(conversion->fault,
                      "set time_zone to a zone that has this abbreviation at that time of year, "
                      "such as America/Chicago for CST, or give an offset such as +01:00");
}

/* A name such as Europe/Berlin, or an abbreviation that time_zone uses. */
static bool find_offset(const Conversion *conversion, Moment *moment)
{
    Span name = moment->zone_name;
    Zone zone;
    int64_t utc;

    moment->has_offset = true;
    if (zone_find_abbreviation(&conversion->converter->input_zone, moment->seconds, name,
                               &moment->offset))
        return true;
    if (text_count(name, "/") == 0 || memchr(name.data, '\0', name.size) ||
        !zone_init(&zone, "", arena_copy(conversion->arena, name).data, NULL))
        return refuse_zone(conversion, name);

    bool is_unique = conversion_to_utc(conversion, &zone, moment->seconds, &utc);
    moment->offset = (int)(moment->seconds - utc);
    zone_clear(&zone);
    return is_unique;
}

bool conversion_read_moment(const Conversion *conversion, Span text, Moment *moment)
{
    const Converter *converter = conversion->converter;
    DateStyle style = converter->date_style;
    MomentResult result = moment_read(text, &style, moment);

    if (result == MOMENT_AMBIGUOUS_ORDER && converter->convention) {
        if (!convention_settle_order(conversion, &style.order))
            return false;
        result = moment_read(text, &style, moment);
    }
    bool names_zone = result == MOMENT_UNKNOWN_ZONE && moment->has_date;
    if (result != MOMENT_OK && !names_zone)
        return refuse_moment(conversion, text, result);
    if (converter->convention && !convention_check_order(conversion, moment->shown_order))
        return false;
    return !names_zone || find_offset(conversion, moment);
}
