/* Bit strings: PostgreSQL's are text, and MariaDB's are integers. */
#include "src/value/conversion.h"
#include "src/value/cursor.h"

static bool is_binary_digits(Span text)
{
    return text.size > 0 && text_count(text, "01") == text.size;
}

/* Debezium sends the number that the bits make, and in such a column 101 is not 0101. */
static bool has_lost_length(const Conversion *conversion, Span text)
{
    const char *name = conversion->type->name;

    return conversion->converter->sender.prefixes_bits && text.size > 0 && *text.data == 'b' &&
           (g_str_has_prefix(name, "bit varying") || g_str_has_prefix(name, "varbit"));
}

bool convert_bit_string(const Conversion *conversion)
{
    Span text = conversion_text(conversion);

    if (has_lost_length(conversion, text)) {
        conversion_refuse(conversion, "may have gained leading zeros: Debezium sends no length");
        return fault_hint(conversion->fault, "give the column a fixed length, as in bit(8), or "
                                             "capture the value as text in the source");
    }
    if (conversion->value.kind == VALUE_BOOLEAN)
        return conversion_set(conversion, span_of(*text.data == 't' ? "1" : "0"));
    if (conversion->value.kind == VALUE_NUMBER && text.size > 1) {
        conversion_refuse(conversion, "is ambiguous: it may be the bits, or the number they make");
        return fault_hint(conversion->fault, "send the bits as a string, such as \"1010\"");
    }
    if (memchr(text.data, '\0', text.size))
        return conversion_refuse(conversion, "is not a bit string");
    return conversion_set(conversion, text);
}

/* The value's bits, if it has the prefix b or one digit for each bit of the column. */
static Span written_bits(const Conversion *conversion)
{
    const Type *type = conversion->type;
    Cursor cursor = cursor_over(conversion_text(conversion));
    bool may_be_marked =
        conversion->converter->sender.prefixes_bits || type->subkind == SUBKIND_BITS;
    bool is_marked = may_be_marked && cursor_take(&cursor, 'b');
    Span digits = cursor_rest(&cursor);
    bool fills_column = type->subkind == SUBKIND_BITS && conversion->value.kind != VALUE_NUMBER &&
                        digits.size > 0 && digits.size <= 64 && type->max >> (digits.size - 1) == 1;

    return (is_marked || fills_column) && is_binary_digits(digits) ? digits : (Span){ NULL, 0 };
}

bool bits_read_integer(const Conversion *conversion, uint64_t *magnitude)
{
    Span bits = written_bits(conversion);

    *magnitude = 0;
    for (size_t i = 0; i < bits.size; i++) {
        if (*magnitude > UINT64_MAX / 2)
            return false;
        *magnitude = *magnitude * 2 + (bits.data[i] == '1');
    }
    return bits.size > 0;
}

bool bits_check_decimal(const Conversion *conversion)
{
    Span text = conversion_text(conversion);

    if (conversion->type->subkind != SUBKIND_BITS || text.size < 3 || text.data[0] != '0' ||
        !is_binary_digits(text))
        return true;
    conversion_refuse(conversion, "is ambiguous: it may be bits, or a decimal number");
    return fault_hint(conversion->fault, "write a digit for each bit of the column, or a number "
                                         "without leading zeros");
}
