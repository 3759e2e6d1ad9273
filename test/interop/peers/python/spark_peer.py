"""One Spark session with both Iceberg and Delta, started by the first request."""

import os
import threading

import pyarrow as pa
from pyspark import SparkContext
from pyspark.sql import SparkSession, functions, types

from canonical import canonical

conf = {}
starting = threading.Lock()
spark = None


def configure(settings):
    conf.update(settings["conf"])
    # Inside the scratch folder, since a killed JVM cannot clean up after itself.
    scratch = os.path.abspath("tmp")
    os.mkdir(scratch)
    conf.setdefault("spark.local.dir", scratch)
    conf.setdefault("spark.driver.defaultJavaOptions", f"-Djava.io.tmpdir={scratch} -XX:-UsePerfData")


def scope():
    global spark
    with starting:
        spark = spark or SparkSession.builder.config(map=conf).getOrCreate()
    return {
        "spark": spark,
        "F": functions,
        "T": types,
        "pa": pa,
        "sql": sql,
        "rows": rows,
        "canonical": canonical,
        "clear_delta_cache": clear_delta_cache,
    }


def close():
    if SparkContext._gateway:
        SparkContext._gateway.proc.kill()
        SparkContext._gateway.proc.wait()


def clear_delta_cache():
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


def sql(*statements):
    return [spark.sql(statement).collect() for statement in statements][-1]


def rows(query):
    """Takes SQL or a DataFrame. A cached Delta snapshot would hide a damaged log or checkpoint."""
    if isinstance(query, str):
        clear_delta_cache()
        query = spark.sql(query)
    return canonical(query.toArrow())
