/* The vectors of MySQL and MariaDB, from an array of numbers or as their bytes. */
#include <math.h>

#include "src/value/conversion.h"

bool convert_vector(const Conversion *conversion)
{
    JsonToken array;

    if (!conversion_parse_json(conversion, VALUE_ARRAY, &array))
        return convert_binary(conversion);

    g_autoptr(GString) bytes = g_string_new(NULL);
    JsonCursor elements = json_elements(&array);
    for (JsonToken element; json_next_element(&elements, &element);) {
        float number =
            element.kind == VALUE_NUMBER ? (float)g_ascii_strtod(element.text.data, NULL) : NAN;
        uint32_t bits;
        if (!isfinite(number))
            return conversion_refuse(conversion, "holds %s, which is not a number of 32 bits",
                                     excerpt(element.text).text);
        memcpy(&bits, &number, sizeof bits);
        bits = GUINT32_TO_LE(bits);
        g_string_append_len(bytes, (const char *)&bits, sizeof bits);
    }
    return conversion_set_copy(conversion, bytes);
}
