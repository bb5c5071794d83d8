/* Date, time and timestamp columns. */
#include "src/value/time/extremes.h"
#include "src/value/time/reading.h"

enum {
    DIGITS_OF_EXCEL_DAYS = 5,     /* from 1927 to 2173 */
    DIGITS_OF_EPOCH_SECONDS = 10, /* from 2001 to 2286 */
    TIME_LENGTH = sizeof "23:59:59" - 1,
};

static bool convert_count(const Conversion *conversion, Number *count, EpochUnit unit)
{
    Moment moment;

    if (conversion->type->subkind == SUBKIND_ELAPSED)
        return convert_elapsed_count(conversion, count, unit);
    return epoch_to_moment(conversion, count, unit, &moment) && convert_moment(conversion, &moment);
}

static bool convert_epoch_count(const Conversion *conversion, Number *count)
{
    EpochUnit unit;

    if (!epoch_choose_unit(conversion, count, &unit))
        return false;
    if (convert_count(conversion, count, unit))
        return true;
    return fault_hint(conversion->fault, "a number counts epoch_unit (s, ms, us, ns, days or "
                                         "excel) since 1970, or for a time since midnight");
}

static bool counts_milliseconds(const Conversion *conversion)
{
    return epoch_unit(conversion) == EPOCH_AUTO || epoch_unit(conversion) == EPOCH_MS;
}

/* Whether digits alone, such as 20261231, may be a date rather than a count. */
static bool may_be_compact(const Conversion *conversion, Span text)
{
    if (conversion->type->kind == TYPE_TIME)
        return false;
    if (conversion->converter->date_style.compact)
        return true;
    return counts_milliseconds(conversion) &&
           (conversion->value.kind != VALUE_NUMBER || conversion->type->kind == TYPE_DATE) &&
           (text.size == strlen("20261231") || text.size == strlen("20261231235959"));
}

/* As text, 12.30 is a mistyped time or date, not a count of milliseconds. */
static bool may_be_count(const Conversion *conversion, Span text)
{
    PlainNumber plain;

    return conversion->value.kind == VALUE_NUMBER ||
           (number_is_plain(text, &plain) &&
            (plain.fraction.size == 0 || !counts_milliseconds(conversion)));
}

/* .NET's JSON has /Date(1767225600000+0100)/: milliseconds since 1970, and the sender's offset. */
static bool read_dotnet_count(Span text, Span *digits)
{
    Cursor cursor = cursor_over(text);

    if (!cursor_take_text(&cursor, "/Date("))
        return false;
    const char *start = cursor.at;
    cursor_take(&cursor, '-');
    cursor_take_digits(&cursor);
    *digits = (Span){ start, (size_t)(cursor.at - start) };
    if (cursor_take_any(&cursor, "+-"))
        cursor_take_digits(&cursor);
    return text_is(cursor_rest(&cursor), ")/");
}

static bool convert_text_moment(const Conversion *conversion, Span text)
{
    bool is_past = text_is(text, "-infinity");
    Moment moment;
    Number count;
    Span digits;

    if (conversion->type->has_infinities && (is_past || text_is(text, "infinity")))
        return conversion_set(conversion, span_of(is_past ? "-infinity" : "infinity"));
    if (time_is_extreme(conversion->type, text))
        return convert_extreme_time(conversion, text);
    if (conversion->type->kind != TYPE_TIME && read_dotnet_count(text, &digits) &&
        number_read(digits, MARK_POINT, conversion->arena, &count) == NUMBER_OK)
        return convert_count(conversion, &count, EPOCH_MS);
    return conversion_read_moment(conversion, text, &moment) && convert_moment(conversion, &moment);
}

/* Such as a spreadsheet's 46024.5 or 0.5, or Python's 1767225600.5. */
static bool is_likely_count(const Conversion *conversion, const Number *count)
{
    if (conversion->type->kind == TYPE_TIME)
        return count->point <= 0;
    return count->point == DIGITS_OF_EXCEL_DAYS || count->point == DIGITS_OF_EPOCH_SECONDS;
}

/* Text that is no time may still be a count, with a decimal comma or without its unit. */
static bool convert_moment_or_count(const Conversion *conversion, Span text)
{
    DecimalMark mark = conversion_decimal_mark(conversion);
    Number count;

    if (convert_text_moment(conversion, text))
        return true;
    if (number_read(text, mark, conversion->arena, &count) != NUMBER_OK)
        return false;
    if (epoch_unit(conversion) == EPOCH_AUTO)
        return is_likely_count(conversion, &count) && epoch_hint_at_unit(conversion, &count);
    if (counts_milliseconds(conversion) || count.shown_mark != ',' || count.written_scale <= 0)
        return false;
    fault_clear(conversion->fault);
    return convert_epoch_count(conversion, &count);
}

static bool convert_by_parsing(const Conversion *conversion)
{
    Span text = conversion_text(conversion);
    const DateStyle *style = &conversion->converter->date_style;
    Moment moment;
    Number count;

    if (!may_be_count(conversion, text))
        return convert_moment_or_count(conversion, text);
    /* Such digits as text can only be a date. As a number, they count unless they spell one. */
    if (may_be_compact(conversion, text) &&
        (style->compact || conversion->value.kind != VALUE_NUMBER ||
         moment_read(text, style, &moment) == MOMENT_OK))
        return convert_text_moment(conversion, text);
    if (number_read(text, MARK_POINT, conversion->arena, &count) != NUMBER_OK)
        return conversion_refuse_as_malformed(conversion);
    return convert_epoch_count(conversion, &count);
}

/* The number that two digits spell; far below zero if they are not digits. */
static int two_digits(const char *at)
{
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : -10000;
}

static bool is_iso_date(const char *at)
{
    Date date = { two_digits(at) * 100 + two_digits(at + 2), two_digits(at + 5),
                  two_digits(at + 8) };
    int64_t days;
    return at[4] == '-' && at[7] == '-' && date_to_days(date, &days);
}

static bool is_iso_time(const char *at)
{
    return at[2] == ':' && at[5] == ':' && (guint)two_digits(at) < 24 &&
           (guint)two_digits(at + 3) < 60 && (guint)two_digits(at + 6) < 60;
}

/* Fast path for ISO 8601 in the column's own zone. False means: use the general path. */
static bool try_iso_timestamp(const Conversion *conversion)
{
    static const Zone utc = { 0 };
    const Converter *converter = conversion->converter;
    const char *text = conversion->value.data;
    size_t size = DATE_LENGTH + 1 + TIME_LENGTH;

    if (conversion->type->grain != GRAIN_DECIMAL || conversion->value.size < size ||
        !is_iso_date(text) || !is_iso_time(text + DATE_LENGTH + 1) ||
        (text[DATE_LENGTH] != ' ' && text[DATE_LENGTH] != 'T'))
        return false;

    Cursor rest = { text + size, text + conversion->value.size };
    if (cursor_take(&rest, '.')) {
        size_t decimals = cursor_take_digits(&rest).size;
        if (decimals == 0 || (int)decimals > MIN(conversion->type->scale, MAX_TIME_SCALE))
            return false;
        while (decimals > 0 && text[size + decimals] == '0')
            decimals--;
        size += decimals + (decimals > 0);
    }
    const Zone *from = cursor_take(&rest, 'Z') ? &utc : &converter->input_zone;
    const Zone *to = conversion->type->kind == TYPE_INSTANT ? &utc : &converter->database_zone;
    if (!cursor_done(&rest) || !zone_equal(from, to))
        return false;

    if (text[DATE_LENGTH] == 'T') {
        char *copy = memcpy(arena_alloc(conversion->arena, size), text, size);
        copy[DATE_LENGTH] = ' ';
        text = copy;
    }
    return conversion_set(conversion, (Span){ text, size });
}

bool convert_temporal(const Conversion *conversion)
{
    TypeKind kind = conversion->type->kind;
    Span text = value_span(conversion->value);

    if ((kind == TYPE_DATE && text.size == DATE_LENGTH && is_iso_date(text.data)) ||
        (kind == TYPE_TIME && text.size == TIME_LENGTH && is_iso_time(text.data)))
        return conversion_set(conversion, text);
    if ((kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT) && try_iso_timestamp(conversion))
        return true;

    Conversion usual = *conversion;
    if (usual.value.kind == VALUE_OBJECT)
        usual.value = time_parts_spell(conversion);
    else if (usual.converter->sender.respell_time)
        usual.value = usual.converter->sender.respell_time(conversion);
    return convert_by_parsing(&usual);
}

bool convert_timetz(const Conversion *conversion)
{
    const Zone *zone = &conversion->converter->input_zone;
    Conversion clock = *conversion;
    Moment moment;

    clock.type = &(Type){ TYPE_TIME, .scale = conversion->type->scale };
    clock.value = time_parts_spell(conversion);
    if (moment_read(conversion_text(&clock), &(DateStyle){ 0 }, &moment) != MOMENT_OK)
        return conversion_refuse_as_malformed(&clock);
    if (!moment.has_offset && zone->rules) {
        conversion_refuse(conversion, "has no offset, and that of %s depends on the date",
                          g_time_zone_get_identifier(zone->rules));
        return fault_hint(conversion->fault, "give the value an offset, or set time_zone to one");
    }
    int offset = moment.has_offset ? moment.offset : zone->offset;
    moment.has_offset = false;
    if (!convert_moment(&clock, &moment))
        return false;

    Span text = arena_printf(conversion->arena, "%.*s%c%02d:%02d:%02d", (int)clock.cell->size,
                             clock.cell->data, offset < 0 ? '-' : '+', abs(offset) / 3600,
                             abs(offset) / 60 % 60, abs(offset) % 60);
    return conversion_set(conversion, text);
}
