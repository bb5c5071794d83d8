"""The servers, proxies and daemons of one run."""

from contextlib import ExitStack

from harness import Daemon, Database, Proxy, Servers

ENGINES = ("postgres", "mariadb", "sqlite")


class Stage:
    """Every daemon has a pool per engine, named after it, and they share the databases."""

    def __init__(self, stack: ExitStack, servers: Servers, ddl: str, settings: str,
                 daemons: int) -> None:
        self.databases: dict[str, Database] = {}
        self.proxies: dict[str, Proxy] = {}
        config = f"[server]\nqueue_dir = queue\n[defaults]\n{settings}\n"
        for engine in ENGINES:
            database = self.databases[engine] = servers[engine].database()
            stack.callback(database.drop)
            stack.callback(database.server.start)
            database.execute(ddl)
            url = database.url
            if database.server.port:
                self.proxies[engine] = stack.enter_context(Proxy(database.server.port))
                url = self.proxies[engine].url(database)
            config += f'[pool {engine}]\nurl = "{url}"\n'
        self.daemons = [stack.enter_context(Daemon(config)) for _ in range(daemons)]
