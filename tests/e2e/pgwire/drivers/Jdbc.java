import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Uses the database that libpq's variables name, through the JDBC driver. */
public class Jdbc {
    static final Map<String, String> ENV = System.getenv();
    static final ExecutorService THREADS = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
    });

    public static void main(String[] arguments) throws Exception {
        expectFailure("28P01", () -> connect("no"));
        List<Connection> clients = new ArrayList<>();
        for (int n = 0; n < 6; n++)
            clients.add(connect(ENV.get("PGPASSWORD")));

        List<Future<?>> jobs = new ArrayList<>();
        for (Connection client : clients)
            jobs.add(THREADS.submit(() -> transactions(client, clients.indexOf(client))));
        for (Future<?> job : jobs)
            job.get();
        eitherConnection(clients.get(0), clients.get(1), clients.get(2));
        batchCopyAndCursor(clients.get(3), clients.get(4));
        cancel(clients.get(5), clients.get(0));
        System.out.println("done");
    }

    static Connection connect(String password) throws SQLException {
        String url = "jdbc:postgresql://%s:%s/%s".formatted(ENV.get("PGHOST"), ENV.get("PGPORT"),
                                                            ENV.get("PGDATABASE"));
        return DriverManager.getConnection(url, ENV.get("PGUSER"), password);
    }

    static void expect(Object wanted, Object found) {
        if (!Objects.equals(wanted, found))
            throw new AssertionError("wanted " + wanted + ", found " + found);
    }

    static void expectFailure(String sqlState, Callable<?> action) throws Exception {
        try {
            action.call();
        } catch (SQLException error) {
            expect(sqlState, error.getSQLState());
            return;
        }
        throw new AssertionError("wanted the error " + sqlState);
    }

    static Object value(PreparedStatement query) throws SQLException {
        try (ResultSet rows = query.executeQuery()) {
            rows.next();
            return rows.getObject(1);
        }
    }

    /** From its fifth run on, the driver gives a statement a name and uses binary values. */
    static Void transactions(Connection client, int n) throws Exception {
        client.setClientInfo("ApplicationName", "" + n);
        client.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        client.setAutoCommit(false);
        PreparedStatement insert = client.prepareStatement(
            "insert into item values (" + 100 * n + " + ?, current_setting('application_name'))");
        for (int i = 0; i < 20; i++) {
            insert.setInt(1, i);
            expect(1, insert.executeUpdate());
            Savepoint savepoint = client.setSavepoint();
            expectFailure("23505", insert::executeUpdate);
            client.rollback(savepoint);
            expect(Connection.TRANSACTION_REPEATABLE_READ, client.getTransactionIsolation());
            if (i % 2 == 0)
                client.commit();
            else
                client.rollback();
        }
        client.setAutoCommit(true);
        return null;
    }

    static void eitherConnection(Connection client, Connection one, Connection other)
        throws SQLException {
        PreparedStatement pid = client.prepareStatement("select pg_backend_pid()");
        one.createStatement().execute("begin");
        Object first = value(pid);
        for (int i = 0; i < 10; i++)
            expect(first, value(pid));
        other.createStatement().execute("begin");
        one.createStatement().execute("commit");
        expect(false, first.equals(value(pid)));
        other.createStatement().execute("commit");
    }

    static void batchCopyAndCursor(Connection writer, Connection reader) throws Exception {
        writer.createStatement().execute("create table line (id serial, name text)");
        PreparedStatement insert = writer.prepareStatement("insert into line (name) values (?)",
                                                           Statement.RETURN_GENERATED_KEYS);
        StringBuilder lines = new StringBuilder();
        for (int id = 1; id <= 1000; id++) {
            insert.setString(1, "Zo\u00eb " + id);
            insert.addBatch();
            lines.append(id + "\tZo\u00eb " + id + "\n");
        }
        insert.executeBatch();
        expectCountingTo(1000, insert.getGeneratedKeys());

        CopyManager copy = reader.unwrap(PGConnection.class).getCopyAPI();
        StringWriter output = new StringWriter();
        copy.copyOut("copy (table line order by id) to stdout", output);
        expect(lines.toString(), output.toString());
        expect(1000L, copy.copyIn("copy line from stdin", new StringReader(lines.toString())));

        reader.setAutoCommit(false);
        Statement select = reader.createStatement();
        select.setFetchSize(64);
        expectCountingTo(1000, select.executeQuery(
            "select id from line group by id having count(*) = 2 order by id"));
        reader.commit();
    }

    static void expectCountingTo(int last, ResultSet rows) throws SQLException {
        int count = 0;
        while (rows.next())
            expect(++count, rows.getInt(1));
        expect(last, count);
    }

    static void cancel(Connection client, Connection watcher) throws Exception {
        PreparedStatement sleep = client.prepareStatement("select pg_sleep(60)");
        PreparedStatement sleepers = watcher.prepareStatement("select count(*) from pg_stat_activity"
            + " where wait_event = 'PgSleep' and datname = current_database()");
        Future<?> canceller = THREADS.submit(() -> {
            while (value(sleepers).equals(0L))
                Thread.sleep(5);
            sleep.cancel();
            return null;
        });
        expectFailure("57014", sleep::execute);
        canceller.get();
        expect(1, value(client.prepareStatement("select 1")));
    }
}
