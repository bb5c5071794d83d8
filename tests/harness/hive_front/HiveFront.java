import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hive.service.cli.RowSetFactory;
import org.apache.hive.service.cli.TableSchema;
import org.apache.hive.service.rpc.thrift.*;
import org.apache.thrift.TProcessorFactory;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransport;

/**
 * Serves Apache Hive's own engine by HiveServer2's protocol, without SASL: HiveFront PORT. A
 * connection is one session on one thread, and a statement has ended when its call returns.
 * Calls go to the latest statement that is still open.
 */
public class HiveFront {
    static final TProtocolVersion VERSION = TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10;
    static final TStatus OK = new TStatus(TStatusCode.SUCCESS_STATUS);
    static final THandleIdentifier ID =
        new THandleIdentifier(ByteBuffer.allocate(16), ByteBuffer.allocate(16));

    final HiveConf conf = new HiveConf();
    final Deque<Driver> open = new ArrayDeque<>();

    public Object OpenSession(TOpenSessionReq request) {
        request.getConfiguration().forEach(
            (name, value) -> conf.set(name.replace("set:hiveconf:", ""), value));
        SessionState.start(conf).setIsHiveServerQuery(true);
        var reply = new TOpenSessionResp(OK, VERSION);
        reply.setSessionHandle(new TSessionHandle(ID));
        return reply;
    }

    public Object GetInfo(TGetInfoReq request) {
        return new TGetInfoResp(OK, TGetInfoValue.stringValue("Apache Hive"));
    }

    public Object ExecuteStatement(TExecuteStatementReq request) throws Exception {
        var driver = new Driver(new HiveConf(conf));
        var result = driver.run(request.getStatement());
        if (result.getResponseCode() != 0) {
            var status = new TStatus(TStatusCode.ERROR_STATUS);
            status.setSqlState(result.getSQLState());
            status.setErrorMessage(result.getErrorMessage());
            return new TExecuteStatementResp(status);
        }
        var reply = new TExecuteStatementResp(OK);
        boolean hasRows = driver.isFetchingTable()
            || request.getStatement().regionMatches(true, 0, "EXPLAIN", 0, 7);
        reply.setOperationHandle(new TOperationHandle(ID, TOperationType.EXECUTE_STATEMENT, hasRows));
        open.push(driver);
        return reply;
    }

    public Object GetOperationStatus(TGetOperationStatusReq request) {
        var reply = new TGetOperationStatusResp(OK);
        reply.setOperationState(TOperationState.FINISHED_STATE);
        return reply;
    }

    public Object GetResultSetMetadata(TGetResultSetMetadataReq request) {
        var reply = new TGetResultSetMetadataResp(OK);
        reply.setSchema(new TableSchema(open.peek().getSchema()).toTTableSchema());
        return reply;
    }

    public Object FetchResults(TFetchResultsReq request) throws Exception {
        var driver = open.peek();
        List<Object> rows = new ArrayList<>();
        driver.setMaxRows((int) request.getMaxRows());
        driver.getResults(rows);
        var page = RowSetFactory.create(new TableSchema(driver.getSchema()), VERSION, false);
        rows.forEach(row -> page.addRow(row instanceof Object[] cells ? cells : new Object[] {row}));
        var reply = new TFetchResultsResp(OK);
        reply.setResults(page.toTRowSet());
        return reply;
    }

    public Object CloseOperation(TCloseOperationReq request) {
        var driver = open.pop();
        driver.close();
        driver.destroy();
        return new TCloseOperationResp(OK);
    }

    public Object CloseSession(TCloseSessionReq request) throws Exception {
        SessionState.get().close();
        return new TCloseSessionResp(OK);
    }

    TProcessor processor() {
        return new TCLIService.Processor<>((TCLIService.Iface) Proxy.newProxyInstance(
            HiveFront.class.getClassLoader(), new Class<?>[] {TCLIService.Iface.class},
            (proxy, method, arguments) -> HiveFront.class
                .getMethod(method.getName(), method.getParameterTypes()).invoke(this, arguments)));
    }

    public static void main(String[] arguments) throws Exception {
        // The first use of the metastore creates its tables, which two sessions must not both do.
        TxnDbUtil.prepDb(new HiveConf());
        SessionState.start(new HiveConf());
        new Driver(SessionState.get().getConf()).run("SHOW DATABASES");

        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var sessions = new TProcessorFactory(null) {
            @Override
            public TProcessor getProcessor(TTransport transport) {
                return new HiveFront().processor();
            }
        };
        new TThreadPoolServer(
            new TThreadPoolServer.Args(new TServerSocket(address)).processorFactory(sessions)).serve();
    }
}
