import duckdb

from bench.key_problems import ByKey
from bench.libraries import Ways, thread_count
from bench.problems import Array

VERSION = duckdb.__version__


def by_key(problem: ByKey, keys: Array, values: Array) -> Ways:
    connection = duckdb.connect(config={"threads": thread_count()})
    connection.register("arrays", {"key": keys, "value": values})
    connection.execute("CREATE TABLE loaded AS SELECT * FROM arrays")
    for table in "arrays", "loaded":
        query = f"SELECT key, sum(value) AS total FROM {table} GROUP BY key"
        yield f"GROUP BY on {table}", lambda q=query: connection.sql(q).fetchnumpy()["total"]
