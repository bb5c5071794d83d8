import java.net.InetAddress;
import java.util.Map;
import javax.net.ssl.SSLServerSocketFactory;
import javax.security.sasl.AuthorizeCallback;
import javax.security.sasl.Sasl;
import org.apache.hive.service.rpc.thrift.TCLIService;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.*;

/**
 * Takes TLS and Kerberos by the libraries that HiveServer2 uses, and passes each call on to a
 * server without SASL: SecureFront PORT SERVER_PORT QOP. It lets in only the user ann.
 */
public class SecureFront {
    static void serve(TTransport client, int port, String qop) {
        try (client; var server = new TSocket("127.0.0.1", port)) {
            var sasl = new TSaslServerTransport("GSSAPI", "hive", "localhost", Map.of(Sasl.QOP, qop),
                callbacks -> {
                    var login = (AuthorizeCallback) callbacks[0];
                    login.setAuthorized(login.getAuthenticationID().startsWith("ann@"));
                }, client);
            sasl.open();
            server.open();
            var calls = new TCLIService.Processor<>(new TCLIService.Client(new TBinaryProtocol(server)));
            for (var protocol = new TBinaryProtocol(sasl);;)
                calls.process(protocol, protocol);
        } catch (Exception end) {
            end.printStackTrace();
        }
    }

    public static void main(String[] arguments) throws Exception {
        var listener = SSLServerSocketFactory.getDefault().createServerSocket(
            Integer.parseInt(arguments[0]), 50, InetAddress.getByName("127.0.0.1"));
        while (true) {
            var client = new TSocket(listener.accept());
            new Thread(() -> serve(client, Integer.parseInt(arguments[1]), arguments[2])).start();
        }
    }
}
