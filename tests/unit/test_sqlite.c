#include <glib/gstdio.h>
#include <pthread.h>

#include "pool/driver/catalog.h"
#include "pool/driver/connection.h"
#include "src/core/option.h"
#include "tests/unit/unit.h"

static char *directory;
static Login login;
static Connection *db;
static const Driver *driver;

static void run(Connection *connection, const char *script)
{
    g_autoptr(Fault) fault = NULL;
    bool ran = driver->run_script(connection, script, &fault);

    ck_assert_msg(ran, "%s: %s", script, ran ? "" : fault->message);
}

static FaultCode failure_of(Connection *connection, const char *sql)
{
    g_autoptr(Fault) fault = NULL;

    ck_assert_msg(!connection_execute(connection, sql, &fault), "%s ran", sql);
    return fault->code;
}

static void assert_value(const char *sql, const char *expected)
{
    g_autoptr(Rows) rows = catalog_query(db, &(Statement){ .sql = sql }, NULL, NULL);

    ck_assert_msg(rows && rows->len == 1, "%s", sql);
    ck_assert_pstr_eq(((char **)rows->pdata[0])[0], expected);
}

static Table *describe(const char *name)
{
    Table *table = driver->describe(db, &(TableName){ .name = name }, NULL);

    ck_assert_ptr_nonnull(table);
    return table;
}

static void set_up(void)
{
    directory = g_dir_make_tmp("penstock-XXXXXX", NULL);
    ck_assert_int_eq(g_chdir(directory), 0);
    login = (Login){ .url = "sqlite:test.db?synchronous=off" };
    db = connection_open(&login, NULL);
    driver = db->driver;
}

static void tear_down(void)
{
    connection_close(db);
    g_remove("test.db");
    g_remove("test.db-wal");
    g_remove("test.db-shm");
    ck_assert_msg(g_rmdir(directory) == 0, "a stray file is left in %s", directory);
    g_free(directory);
}

START_TEST(creates_a_file_only_if_it_may)
{
    g_autoptr(Fault) fault = NULL;

    ck_assert(!connection_open(&(Login){ .url = "sqlite:absent.db", .must_exist = true }, &fault));
    ck_assert_int_eq(fault->code, FAULT_UNKNOWN_DATABASE);
}
END_TEST

START_TEST(changes_to_wal_at_the_first_write)
{
    assert_value("select count(*) from sqlite_schema", "0");
    ck_assert(!g_file_test("test.db-wal", G_FILE_TEST_EXISTS));
    run(db, "create table t (a)");
    assert_value("pragma journal_mode", "wal");
    assert_value("pragma foreign_keys", "1");
}
END_TEST

static const struct {
    const char *sql;
    FaultCode code;
} failures[] = {
    { "insert into t values (1, 2, 1)", FAULT_CONSTRAINT },
    { "insert into t values (2, null, 1)", FAULT_CONSTRAINT },
    { "insert into t values (2, 2, 9)", FAULT_CONSTRAINT },
    { "insert into t values ('x', 2, 1)", FAULT_BAD_VALUE },
    { "select \"misspelt\" from t", FAULT_SQL_ERROR },
    { "select 1; select 2", FAULT_SQL_ERROR },
    { "select ?", FAULT_SQL_ERROR },
    { "attach 'other.db' as other", FAULT_SQL_ERROR },
    { "attach 'other' || '.db' as other", FAULT_SQL_ERROR },
    { "vacuum into 'other.db'", FAULT_SQL_ERROR },
    { "select load_extension('absent')", FAULT_SQL_ERROR },
    { "pragma TEMP_STORE_DIRECTORY = '.'", FAULT_SQL_ERROR },
    { "pragma hard_heap_limit = 1", FAULT_SQL_ERROR },
};

START_TEST(classifies_and_survives_an_error)
{
    run(db, "create table t (id integer primary key, a not null, up references t);"
            "insert into t values (1, 1, null)");
    ck_assert_int_eq(failure_of(db, failures[_i].sql), failures[_i].code);
    ck_assert(connection_clean(db, &login));
    run(db, "vacuum");
}
END_TEST

START_TEST(writes_nothing_after_a_trigger_rolls_back)
{
    run(db, "create table t (a); create trigger no before insert on t when new.a = 2 "
            "begin select raise(rollback, 'no'); end");
    ck_assert(driver->begin(db, TRANSACTION_WRITE, NULL));
    run(db, "insert into t values (1)");
    ck_assert_int_eq(failure_of(db, "insert into t values (2)"), FAULT_CONSTRAINT);
    ck_assert(!driver->in_transaction(db));
    failure_of(db, "insert into t values (3)");
    ck_assert(!driver->commit(db, NULL));
    assert_value("select count(*) from t", "0");
}
END_TEST

START_TEST(a_snapshot_stands_still_and_changes_nothing)
{
    g_autoptr(Connection) other = connection_open(&login, NULL);

    run(db, "create table t (a)");
    ck_assert(driver->begin(db, TRANSACTION_SNAPSHOT, NULL));
    run(other, "insert into t values (1)");
    assert_value("select count(*) from t", "0");
    ck_assert_int_eq(failure_of(db, "pragma query_only = off"), FAULT_SQL_ERROR);
    run(db, "commit");
    ck_assert_int_eq(failure_of(db, "drop table t"), FAULT_SQL_ERROR);
    ck_assert(connection_clean(db, &login));
    run(db, "drop table t");
}
END_TEST

START_TEST(a_changed_session_is_not_lent_again)
{
    static const char *const changes[] = { "pragma foreign_keys = off", "create temp table t (a)",
                                           "create view temp.v as select 1" };

    run(db, "pragma cache_size = 9");
    db->dirty = true;
    run(db, "create table kept (a); pragma table_info(kept)");
    ck_assert(connection_clean(db, &login));
    db->dirty = true;
    run(db, changes[_i]);
    ck_assert(!connection_clean(db, &login));
}
END_TEST

START_TEST(gives_up_in_time)
{
    static const char endless[] =
        "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n";
    g_autoptr(Connection) holder = connection_open(&login, NULL);

    driver->set_timeouts(db, &(Timeouts){ 20 * G_TIME_SPAN_MILLISECOND, NO_LIMIT }, NULL);
    ck_assert_int_eq(failure_of(db, endless), FAULT_TIMEOUT);

    ck_assert(driver->begin(holder, TRANSACTION_WRITE, NULL));
    driver->set_timeouts(db, &(Timeouts){ NO_LIMIT, 20 * G_TIME_SPAN_MILLISECOND }, NULL);
    ck_assert_int_eq(failure_of(db, "create table t (a)"), FAULT_TIMEOUT);
    driver->rollback(holder);
    run(db, "create table t (a)");

    db->interrupted = true;
    ck_assert_int_eq(failure_of(db, endless), FAULT_UNAVAILABLE);
}
END_TEST

START_TEST(refuses_to_write_to_a_deleted_file)
{
    run(db, "create table t (a)");
    g_remove("test.db");
    ck_assert_int_eq(failure_of(db, "insert into t values (1)"), FAULT_UNAVAILABLE);
    ck_assert(db->broken);
}
END_TEST

static void *count_up(G_GNUC_UNUSED void *unused)
{
    g_autoptr(Connection) own = connection_open(&login, NULL);

    for (int i = 0; i < 50; i++) {
        ck_assert(driver->begin(own, TRANSACTION_WRITE, NULL));
        run(own, "create table if not exists t (a); insert into t select count(*) from t");
        ck_assert(driver->commit(own, NULL));
    }
    return NULL;
}

START_TEST(eight_writers_take_turns)
{
    pthread_t threads[8];

    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, count_up, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
    assert_value("select count(distinct a) from t", "400");
}
END_TEST

START_TEST(describes_a_table)
{
    run(db, "create table Orders (id integer primary key, qty smallint not null default 1,"
            " price decimal(30, 2), code varchar(5) collate nocase unique,"
            " twice as (qty * 2), up references orders);"
            "create unique index partial on orders (qty) where qty > 9");
    g_autoptr(Table) table = describe("ORDERS");

    ck_assert_str_eq(table->sql_name, "\"Orders\"");
    ck_assert(table_column(table, 0)->identity);
    ck_assert(table_column(table, 1)->not_null && table_column(table, 1)->has_default);
    ck_assert_int_eq(table_column(table, 1)->type.min, INT16_MIN);
    ck_assert_int_eq(table_column(table, 2)->type.scale, 2);
    ck_assert_int_eq(table_column(table, 2)->type.exact_digits, 15);
    ck_assert_int_eq(table_column(table, 3)->type.max_chars, 5);
    ck_assert_int_eq(table_column(table, 3)->equality, EQUALITY_FOLDED);
    ck_assert(table_column(table, 4)->generated);
    ck_assert_int_eq(table->keys->len, 2);
    ck_assert(table->has_other_exclusions && table->references_itself && table->is_referenced);
    ck_assert(!table->has_triggers && !table->is_view);

    uint64_t stamp;
    ck_assert(driver->stamp(db, table, &stamp, NULL) && stamp == table->stamp);
    run(db, "create trigger log after delete on ORDERS begin select 1; end");
    ck_assert(driver->stamp(db, table, &stamp, NULL) && stamp != table->stamp);
}
END_TEST

static const struct {
    const char *type;
    TypeKind kind;
    const char *given;
    const char *stored; /* NULL: refused */
} values[] = {
    { "bigint", TYPE_INTEGER, "-9223372036854775808", "-9223372036854775808" },
    { "decimal(20,2)", TYPE_DECIMAL, "9007199254740993.00", "9007199254740993" },
    { "decimal(20,2)", TYPE_DECIMAL, "-0.10", "-0.1" },
    { "decimal_text", TYPE_DECIMAL, "12345678901234567.80", "12345678901234567.80" },
    { "real", TYPE_FLOAT, "0.30000000000000004", "0.30000000000000004" },
    { "real", TYPE_FLOAT, "-Infinity", "-Infinity" },
    { "real", TYPE_FLOAT, "NaN", NULL },
    { "", TYPE_DECIMAL, "0.12345678901234567890", "0.12345678901234567890" },
    { "string", TYPE_TEXT, "7", "7" },
    { "string", TYPE_TEXT, "007", NULL },
    { "string", TYPE_TEXT, "1e3", NULL },
    { "string", TYPE_TEXT, "1-2", "1-2" },
    { "json", TYPE_JSON, "123456789012345678901", NULL },
    { "text primary key", TYPE_TEXT, NULL, NULL },
};

START_TEST(stores_a_value_exactly_or_not_at_all)
{
    g_autofree char *create = g_strdup_printf("create table t (a %s)", values[_i].type);
    run(db, create);
    g_autoptr(Table) table = describe("t");
    Change change = { table, ACTION_INSERT, &(const Column *){ table_column(table, 0) }, 1 };
    g_autoptr(Statement) insert = sql_for_step(db->dialect, &change, STEP_INSERT);
    Cell cell = cell_of(values[_i].kind, values[_i].given);

    ck_assert_int_eq(driver->run(db, &(Call){ insert, &cell }, NULL), values[_i].stored != NULL);
    assert_value("select (select a from t)", values[_i].stored);
}
END_TEST

START_TEST(bulk_counts_rows_and_names_the_bad_one)
{
    enum {
        COUNT = 300
    };
    run(db, "create table t (id int primary key, a int check (a <> 200))");
    g_autoptr(Table) table = describe("t");
    const Column *columns[] = { table_column(table, 0), table_column(table, 1) };
    Change change = { table, ACTION_INSERT, columns, 2, .version = NO_VERSION };
    char digits[COUNT][4];
    Cell cells[COUNT][2];
    const Cell *rows[COUNT];
    for (int i = 0; i < COUNT; i++) {
        g_snprintf(digits[i], sizeof digits[i], "%d", i);
        cells[i][0] = cells[i][1] = cell_of(TYPE_INTEGER, digits[i]);
        rows[i] = cells[i];
    }
    Bulk bulk = { &change, rows, COUNT };

    ck_assert(driver->begin(db, TRANSACTION_WRITE, NULL));
    ck_assert(driver->savepoint(db, &(Savepoint){ SAVEPOINT_SET, 1 }, NULL));
    ck_assert(!driver->bulk(db, &bulk, NULL));
    ck_assert_int_eq(bulk.suspect, 200);
    ck_assert(driver->savepoint(db, &(Savepoint){ SAVEPOINT_UNDO, 1 }, NULL));

    run(db, "insert into t values (5, 0), (6, 7)");
    cells[200][1] = cells[0][1];
    change = (Change){ table, ACTION_UPSERT, columns, 2, .key_count = 1, .version = 1 };
    ck_assert(driver->can_bulk(db, &change) && driver->bulk(db, &bulk, NULL));
    ck_assert_int_eq(bulk.written, COUNT - 1);
    assert_value("select group_concat(a) from t where id in (5, 6, 299)", "5,7,299");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, creates_a_file_only_if_it_may);
    tcase_add_test(tests, changes_to_wal_at_the_first_write);
    tcase_add_loop_test(tests, classifies_and_survives_an_error, 0, G_N_ELEMENTS(failures));
    tcase_add_test(tests, writes_nothing_after_a_trigger_rolls_back);
    tcase_add_test(tests, a_snapshot_stands_still_and_changes_nothing);
    tcase_add_loop_test(tests, a_changed_session_is_not_lent_again, 0, 3);
    tcase_add_test(tests, gives_up_in_time);
    tcase_add_test(tests, refuses_to_write_to_a_deleted_file);
    tcase_add_test(tests, eight_writers_take_turns);
    tcase_add_test(tests, describes_a_table);
    tcase_add_loop_test(tests, stores_a_value_exactly_or_not_at_all, 0, G_N_ELEMENTS(values));
    tcase_add_test(tests, bulk_counts_rows_and_names_the_bad_one);
}
