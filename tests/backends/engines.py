"""Run SQL expressions over rows on each real engine."""

import math
import os
import sqlite3

import duckdb


def connect(dialect, absent):
    """A connection that commits each statement, and whose temporary tables are its own."""
    if dialect == "duckdb":
        return duckdb.connect()
    if dialect == "sqlite":
        return sqlite3.connect(":memory:", isolation_level=None)
    variable, server = SERVERS[dialect]
    if not os.environ.get(variable):
        absent(f"no {dialect} server; run scripts/with_{server}.sh make test")
    if dialect == "postgresql":
        import psycopg

        connection = psycopg.connect(os.environ[variable], autocommit=True)
        connection.execute("SET search_path TO pg_temp")
        return connection
    import pymysql

    address = dict(pair.split("=") for pair in os.environ[variable].split())
    return pymysql.connect(**address | {"port": int(address["port"])}, autocommit=True)


SERVERS = {"postgresql": ("ABSTAIN_POSTGRES", "postgres"), "mysql": ("ABSTAIN_MYSQL", "mariadb")}


def runner(connection):
    """A function from a statement to its rows."""
    cursor = connection.cursor()

    def run(statement):
        cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []

    return run


def quoted(name, quote='"'):
    return quote + name.replace(quote, quote * 2) + quote


def on_connection(connection, mark, types, quote='"'):
    def select(expressions, columns, kind="double"):
        cursor = connection.cursor()
        definitions = ", ".join(f"{quoted(name, quote)} {types[kind]}" for name in columns)
        cursor.execute("DROP TABLE IF EXISTS cases")
        cursor.execute(f"CREATE TABLE cases (position_ INTEGER, {definitions})")
        rows = [(at, *row) for at, row in enumerate(zip(*columns.values(), strict=True))]
        cursor.executemany(f"INSERT INTO cases VALUES ({', '.join([mark] * len(rows[0]))})", rows)
        cursor.execute(f"SELECT {', '.join(expressions)} FROM cases ORDER BY position_")
        return [list(column) for column in zip(*cursor.fetchall(), strict=True)]

    return select


TYPES = {"double": "DOUBLE PRECISION", "float": "REAL", "integer": "BIGINT", "text": "TEXT"}


def sqlite():
    return on_connection(sqlite3.connect(":memory:", isolation_level=None), "?", TYPES)


def duck():
    select = on_connection(duckdb.connect(), "?", TYPES)

    def as_text(value):  # a bound NaN can arrive as NULL, and the text cannot
        return "NaN" if isinstance(value, float) and math.isnan(value) else value

    return lambda expressions, columns, kind="double": select(
        expressions, {name: [*map(as_text, values)] for name, values in columns.items()}, kind
    )


def postgresql(connection):
    return on_connection(connection, "%s", TYPES)


def mysql(connection):
    """It cannot store NaN or an infinity."""
    return on_connection(connection, "%s", TYPES | {"float": "FLOAT"}, "`")


def spark(session):
    import pyarrow as pa

    types = {"double": pa.float64(), "float": pa.float32(), "integer": pa.int64()}

    def select(expressions, columns, kind="double"):
        table = pa.table([pa.array(v, types[kind]) for v in columns.values()], names=list(columns))
        named = (f"{expression} AS c{at}" for at, expression in enumerate(expressions))
        session.createDataFrame(table).createOrReplaceTempView("cases")
        rows = session.sql(f"SELECT {', '.join(named)} FROM cases").collect()
        return [list(column) for column in zip(*rows, strict=True)]

    return select
