/* Times that come as an object of their parts, as in Debezium's structured mode. */
#include <inttypes.h>

#include "src/value/conversion.h"

typedef enum {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_NANOS,
    PART_OFFSET,
    PART_COUNT
} TimePart;

enum {
    NANOS_PER_SECOND = 1000000000
};

/* So large a part is out of every range, and sums of smaller ones cannot overflow. */
static const int64_t MAX_PART = INT64_C(1) << 48;

typedef struct {
    int64_t numbers[PART_COUNT];
    bool has[PART_COUNT];
    bool is_duration; /* its names are plurals */
    const char *infinity;
} TimeParts;

static bool read_member(const JsonMember *member, TimeParts *parts)
{
    static const char *const names[PART_COUNT][2] = {
        { "year", "years" },     { "month", "months" },   { "day", "days" }, { "hour", "hours" },
        { "minute", "minutes" }, { "second", "seconds" }, { "nanos" },       { "offsetSeconds" },
    };
    const JsonToken *name = &member->name;

    if (json_is_string(name, "specialValue")) {
        bool is_past = json_is_string(&member->value, "NEGATIVE_INFINITY");
        parts->infinity = is_past ? "-infinity" : "infinity";
        return is_past || json_is_string(&member->value, "POSITIVE_INFINITY");
    }
    for (TimePart part = 0; part < PART_COUNT; part++) {
        bool is_plural = names[part][1] && json_is_string(name, names[part][1]);
        int64_t *number = &parts->numbers[part];
        if (!is_plural && !json_is_string(name, names[part][0]))
            continue;
        parts->has[part] = true;
        parts->is_duration |= is_plural;
        return json_integer(member->value, number) && *number > -MAX_PART && *number < MAX_PART;
    }
    /* The digits and the offset say all that these two do. */
    return json_is_string(name, "precision") || json_is_string(name, "zoneId");
}

static void append_clock(GString *text, int64_t hours, int64_t minutes, int64_t seconds)
{
    g_string_append_printf(text, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, hours, minutes, seconds);
}

static void append_seconds(GString *text, int64_t seconds)
{
    append_clock(text, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static bool append_duration(GString *text, const TimeParts *parts)
{
    const int64_t *numbers = parts->numbers;
    int64_t months = numbers[PART_YEAR] * 12 + numbers[PART_MONTH];
    int64_t seconds = numbers[PART_HOUR] * 3600 + numbers[PART_MINUTE] * 60 + numbers[PART_SECOND];
    int64_t nanos = numbers[PART_NANOS];
    bool negative = seconds < 0 || (seconds == 0 && nanos < 0);

    /* The nanoseconds may have the other sign. */
    seconds = ABS(seconds);
    nanos = negative ? -nanos : nanos;
    if (nanos < 0) {
        seconds--;
        nanos += NANOS_PER_SECOND;
    }
    if (months || numbers[PART_DAY])
        g_string_append_printf(text, "%+" PRId64 " mons %+" PRId64 " days %s", months,
                               numbers[PART_DAY], negative ? "" : "+");
    g_string_append(text, negative ? "-" : "");
    append_seconds(text, seconds);
    g_string_append_printf(text, ".%09" PRId64, nanos);
    return !parts->has[PART_OFFSET];
}

static bool append_moment(GString *text, const TimeParts *parts)
{
    const int64_t *numbers = parts->numbers;
    const bool *has = parts->has;
    bool has_date = has[PART_YEAR] && has[PART_MONTH] && has[PART_DAY];

    if (has_date)
        g_string_append_printf(text, "%s%04" PRId64 "-%02" PRId64 "-%02" PRId64 "%s",
                               numbers[PART_YEAR] < 0 ? "-" : "", ABS(numbers[PART_YEAR]),
                               numbers[PART_MONTH], numbers[PART_DAY], has[PART_HOUR] ? " " : "");
    if (has[PART_HOUR]) {
        append_clock(text, numbers[PART_HOUR], numbers[PART_MINUTE], numbers[PART_SECOND]);
        g_string_append_printf(text, ".%09" PRId64, numbers[PART_NANOS]);
    }
    if (has[PART_OFFSET]) {
        g_string_append_c(text, numbers[PART_OFFSET] < 0 ? '-' : '+');
        append_seconds(text, ABS(numbers[PART_OFFSET]));
    }

    bool has_stray_day = !has_date && (has[PART_YEAR] || has[PART_MONTH] || has[PART_DAY]);
    bool has_stray_time = !has[PART_HOUR] && (has[PART_MINUTE] || has[PART_SECOND] ||
                                              has[PART_NANOS] || has[PART_OFFSET]);
    return text->len > 0 && !has_stray_day && !has_stray_time;
}

Value time_parts_spell(const Conversion *conversion)
{
    g_auto(JsonMembers) members = { 0 };
    g_autoptr(GString) text = g_string_new(NULL);
    TimeParts parts = { 0 };
    JsonToken object;

    if (!conversion_parse_json(conversion, VALUE_OBJECT, &object))
        return conversion->value;
    json_list_members(&object, &members);
    for (size_t i = 0; i < members.count; i++) {
        if (members.items[i].value.kind != VALUE_NULL && !read_member(&members.items[i], &parts))
            return conversion->value;
    }
    if (ABS(parts.numbers[PART_NANOS]) >= NANOS_PER_SECOND)
        return conversion->value;
    if (parts.infinity)
        g_string_append(text, parts.infinity);
    else if (parts.is_duration ? !append_duration(text, &parts) : !append_moment(text, &parts))
        return conversion->value;
    return (Value){ arena_copy(conversion->arena, (Span){ text->str, text->len }).data,
                    (uint32_t)text->len, VALUE_STRING };
}
