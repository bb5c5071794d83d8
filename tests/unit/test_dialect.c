#include "pool/driver/multirow.h"
#include "tests/unit/unit.h"

static const Dialect numbered = {
    .open_quote = '"',
    .close_quote = '"',
    .numbered_parameter = "$",
    .null_safe_equals = "IS",
    .returning_steps = 1 << STEP_INSERT,
};

static const Dialect bracketed = {
    .open_quote = '[',
    .close_quote = ']',
    .returning_steps = 1 << STEP_INSERT | 1 << STEP_DELETE,
    .returns_by_output = true,
    .guards_identity = true,
};

static Table *table;
static const Column *columns[2];

static void set_up(void)
{
    table = table_new();
    table->sql_name = g_strdup("t");
    table_add_column(table, "id")->identity = true;
    table_add_column(table, "a\"]");
    table_add_key(table, &(guint){ 0 }, 1, true);
    columns[0] = table_column(table, 0);
    columns[1] = table_column(table, 1);
}

static void tear_down(void)
{
    table_unref(table);
}

/* `cells` lists the cell that each parameter takes. */
static const struct {
    const Dialect *dialect;
    SqlStep step;
    Change change;
    const char *sql;
    const char *cells;
} steps[] = {
    { &numbered,
      STEP_INSERT,
      { .column_count = 2, .returning_count = 1 },
      "INSERT INTO t (\"id\", \"a\"\"]\") VALUES ($1, $2) RETURNING \"id\"",
      "01" },
    { &numbered,
      STEP_UPDATE,
      { .column_count = 2, .key_count = 1, .version = 1, .returning_count = 1 },
      "UPDATE t SET \"a\"\"]\" = $1 WHERE \"id\" = $2 AND (\"a\"\"]\" IS NULL OR \"a\"\"]\" <= $3)",
      "101" },
    { &numbered,
      STEP_PROBE,
      { .column_count = 2, .key_count = 1, .version = 1, .null_matches_null = true },
      "SELECT 1 FROM t WHERE \"id\" IS $1",
      "0" },
    { &bracketed,
      STEP_INSERT,
      { .column_count = 1, .returning_count = 1 },
      "SET IDENTITY_INSERT t ON; INSERT INTO t ([id]) OUTPUT INSERTED.[id] VALUES (?)",
      "0" },
    { &bracketed,
      STEP_UPDATE,
      { .column_count = 1, .key_count = 1, .version = NO_VERSION },
      "UPDATE t SET [id] = [id] WHERE [id] = ?",
      "0" },
    { &bracketed,
      STEP_DELETE,
      { .column_count = 1,
        .key_count = 1,
        .version = NO_VERSION,
        .null_matches_null = true,
        .returning_count = 1 },
      "DELETE FROM t OUTPUT DELETED.[id] WHERE ([id] = ? OR ([id] IS NULL AND ? IS NULL))",
      "00" },
};

START_TEST(builds_a_step)
{
    Change change = steps[_i].change;
    change.table = table;
    change.columns = change.returning = columns;
    g_autoptr(Statement) statement = sql_for_step(steps[_i].dialect, &change, steps[_i].step);

    ck_assert_str_eq(statement->sql, steps[_i].sql);
    ck_assert_int_eq(statement->parameter_count, strlen(steps[_i].cells));
    for (guint i = 0; i < statement->parameter_count; i++)
        ck_assert_int_eq(statement->sources[i], steps[_i].cells[i] - '0');
}
END_TEST

START_TEST(compares_an_immutable_column_and_never_sets_it)
{
    const Column *by_name[] = { columns[1], columns[0] };
    Change change = { table, ACTION_UPDATE, by_name, 2, .key_count = 1, .version = NO_VERSION };

    g_array_index(table->columns, Column, 0).immutable = true;
    g_autoptr(Statement) update = sql_for_step(&bracketed, &change, STEP_UPDATE);
    ck_assert_str_eq(update->sql, "UPDATE t SET [a\"]]] = [a\"]]] WHERE [a\"]]] = ?"
                                  " AND [id] = COALESCE(?, [id])");
    ck_assert(!change_sets_nothing(&change));
    change.columns = columns;
    change.column_count = 1;
    ck_assert(change_sets_nothing(&change));
}
END_TEST

START_TEST(merges_only_what_the_plain_path_would_find)
{
    Change change = { table, ACTION_UPSERT, columns, 1, .key_count = 1, .version = NO_VERSION };
    ck_assert(change_can_merge(&change));

    g_array_index(table->columns, Column, 1).not_null = true;
    ck_assert(!change_can_merge(&change));
    change.column_count = 2;
    ck_assert(change_can_merge(&change));
    change.key_count = 2;
    ck_assert(!change_can_merge(&change));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, builds_a_step, 0, G_N_ELEMENTS(steps));
    tcase_add_test(tests, merges_only_what_the_plain_path_would_find);
    tcase_add_test(tests, compares_an_immutable_column_and_never_sets_it);
}
