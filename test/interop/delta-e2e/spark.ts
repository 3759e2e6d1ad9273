/** The shared Spark, in a session of this suite's own. Replaying tiny logs is quickest with no code generation. */
import { spark as shared } from '../peers/index.js';

const PRELUDE = `
import re

if "delta session" not in state:
    session = spark.newSession()
    session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")
    session.conf.set("spark.sql.adaptive.enabled", "false")
    session.conf.set("spark.sql.constraintPropagation.enabled", "false")
    state["delta session"] = session
spark = state["delta session"]
spark._jvm.org.apache.spark.sql.SparkSession.setActiveSession(spark._jsparkSession)

def forget(url):
    path = spark._jvm.org.apache.hadoop.fs.Path(url)
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.invalidateCache(spark._jsparkSession, path)
`;

/** `forget(url)` drops a cached snapshot, which would hide a damaged log or checkpoint. */
const python = (code, args = {}) => shared.python(PRELUDE + code, args);

export const spark = {
  python,
  sql: (...statements) => python('return [spark.sql(each).collect() for each in statements][-1]', { statements }),
  rows: (query) =>
    python('for url in re.findall("delta.`(.*?)`", query): forget(url)\nreturn rows(spark.sql(query))', { query }),
};
