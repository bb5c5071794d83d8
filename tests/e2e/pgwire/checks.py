from contextlib import contextmanager

import psycopg
import pytest


def value(connection, sql, *arguments, **options):
    [(result,)] = connection.execute(sql, arguments or None, **options).fetchall()
    return result


def setting(connection, name):
    return value(connection, "select coalesce(current_setting(%s, true), '')", name)


@contextmanager
def fails_with(sqlstate):
    with pytest.raises(psycopg.Error) as caught:
        yield caught
    assert caught.value.sqlstate == sqlstate, caught.value


def running(db, text):
    return db.value("select count(*) from pg_stat_activity where state = 'active'"
                    f" and datname = current_database() and starts_with(query, '{text}')")
