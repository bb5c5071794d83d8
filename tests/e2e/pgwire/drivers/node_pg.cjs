// node node_pg.cjs SCENARIO: uses the database that libpq's variables name, through node-pg.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { Readable } = require('node:stream');
const { text } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { Client, Pool, Query } = require('pg');
const copy = require('pg-copy-streams');
const Cursor = require('pg-cursor');

const range = (count) => [...Array(count).keys()];

async function value(client, query) {
  return (await client.query({ ...query, rowMode: 'array' })).rows[0][0];
}

const scenarios = {
  async wrong_password() {
    await assert.rejects(new Client({ password: 'no' }).connect(), { code: '28P01' });
  },

  // Every client gives the same name to a different statement.
  async transactions(clients) {
    await Promise.all(clients.map(async (client, n) => {
      await client.query(`set app.who = ${n}`);
      for (const i of range(20)) {
        await client.query('begin');
        await client.query({
          name: 'insert',
          text: `insert into item values (${100 * n} + $1, current_setting('app.who'))`,
          values: [i],
        });
        if (i % 2) {
          await assert.rejects(client.query('select 1 / $1', [0]), { code: '22012' });
        }
        await client.query('commit');
      }
    }));
  },

  async either_connection([client, one, other]) {
    const pid = { name: 'pid', text: 'select pg_backend_pid()' };
    await one.query('begin');
    const first = await value(client, pid);
    await other.query('begin');
    await one.query('commit');
    assert.notEqual(await value(client, pid), first);
  },

  async copy_and_cursor(clients) {
    const lines = range(6000).map((n) => `${n}\tZoë ${n}\n`);
    await Promise.all(clients.map((client, n) => pipeline(
      Readable.from(lines.slice(1000 * n, 1000 * (n + 1))),
      client.query(copy.from('copy item from stdin')))));
    const output = clients[0].query(copy.to('copy (table item order by id) to stdout'));
    assert.equal(await text(output), lines.join(''));

    // Such a cursor is a portal outside any transaction block, which lasts until the next Sync.
    await Promise.all(clients.map(async (client) => {
      const sql = 'select id from item where id < $1 order by id';
      const cursor = client.query(new Cursor(sql, [250]));
      const ids = [];
      for (let rows; (rows = await cursor.read(100)).length > 0;) {
        ids.push(...rows.map((row) => row.id));
      }
      assert.deepEqual(ids, range(250));
    }));
  },

  async cancel([client, watcher]) {
    const sleepers = `select count(*)::int from pg_stat_activity
                      where wait_event = 'PgSleep' and datname = current_database()`;
    const sleep = client.query(new Query('select pg_sleep(60)'));
    const stopped = assert.rejects(once(sleep, 'end'), { code: '57014' });
    while (await value(watcher, { text: sleepers }) === 0);
    new Client().cancel(client, sleep);
    await stopped;
    assert.equal(await value(client, { text: sleepers }), 0);
  },
};

async function main(name) {
  const pool = new Pool({ max: 6 });
  const clients = await Promise.all(range(6).map(() => pool.connect()));
  await scenarios[name](clients);
  clients.forEach((client) => client.release());
  await pool.end();
  console.log('done');
}

main(process.argv[2]);
