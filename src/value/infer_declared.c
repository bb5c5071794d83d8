#include "src/value/infer_declared.h"

#include <float.h>

#include "src/value/time/moment.h"

#define OF(kind) (1U << VALUE_##kind)

/* A column would take more than these values, such as a number for a date, but not as they are. */
static const struct {
    Type type;
    guint value_kinds;
} columns[] = {
    [DECLARED_BOOLEAN] = { { TYPE_BOOLEAN }, OF(BOOLEAN) },
    [DECLARED_SIGNED] = { { TYPE_INTEGER }, OF(NUMBER) },
    [DECLARED_UNSIGNED] = { { TYPE_INTEGER }, OF(NUMBER) },
    [DECLARED_DECIMAL] = { { TYPE_DECIMAL }, OF(NUMBER) },
    [DECLARED_FLOAT] = { { TYPE_FLOAT, .has_infinities = true }, OF(NUMBER) | OF(STRING) },
    [DECLARED_TEXT] = { { TYPE_TEXT }, OF(STRING) },
    [DECLARED_BYTES] = { { TYPE_BINARY }, OF(BYTES) | OF(STRING) },
    [DECLARED_DATE] = { { TYPE_DATE }, OF(STRING) },
    [DECLARED_TIME] = { { TYPE_TIME, .scale = MAX_TIME_SCALE }, OF(STRING) },
    [DECLARED_TIMESTAMP] = { { TYPE_TIMESTAMP, .scale = MAX_TIME_SCALE }, OF(STRING) },
    [DECLARED_INSTANT] = { { TYPE_INSTANT, .scale = MAX_TIME_SCALE }, OF(STRING) },
    [DECLARED_UUID] = { { TYPE_UUID }, OF(STRING) },
    [DECLARED_JSON] = { { TYPE_JSON }, ~OF(BYTES) },
    [DECLARED_STRUCT] = { { TYPE_JSON }, OF(OBJECT) },
};

static Type column_type(DeclaredField declared)
{
    Type type = columns[declared.kind].type;
    if (type.kind == TYPE_INTEGER) {
        type_set_range(&type, declared.precision, declared.kind == DECLARED_UNSIGNED);
    } else if (type.kind == TYPE_FLOAT) {
        type.precision = declared.precision > 32 ? DBL_MANT_DIG : FLT_MANT_DIG;
    } else if (type.kind == TYPE_DECIMAL) {
        type.precision = declared.precision;
        type.scale = declared.scale;
    }
    return type;
}

void declared_guess_add_field(DeclaredGuess *guess, const DeclaredField *declared)
{
    if (!declared || declared->kind == DECLARED_NOTHING)
        guess->is_ruled_out = true;
    else if (guess->declared.kind == DECLARED_NOTHING)
        guess->declared = *declared;
    else
        guess->is_ruled_out |= memcmp(&guess->declared, declared, sizeof *declared) != 0;
}

void declared_guess_add(DeclaredGuess *guess, Converter *converter, Value value, Arena *scratch)
{
    if (guess->is_ruled_out || value.kind == VALUE_NULL)
        return;
    Type type = column_type(guess->declared);
    Cell cell;
    guess->is_ruled_out = !(columns[guess->declared.kind].value_kinds & 1U << value.kind) ||
                          !convert_value(converter, &type, value, scratch, &cell, NULL);
    if (!guess->is_ruled_out && type.kind == TYPE_FLOAT && value.kind == VALUE_STRING) {
        guess->has_infinities = true;
        guess->has_nan |= span_equal((Span){ cell.data, cell.size }, span_of("NaN"));
    }
}

bool declared_guess_result(const DeclaredGuess *guess, const Dialect *dialect, Type *type)
{
    if (guess->is_ruled_out || guess->declared.kind == DECLARED_NOTHING)
        return false;
    if ((guess->has_infinities && !dialect->has_infinities) ||
        (guess->has_nan && dialect->doubles_lack_nan))
        return false;
    g_autoptr(GString) name = g_string_new(NULL);
    *type = column_type(guess->declared);
    return dialect->append_type(dialect, name, type, false);
}
