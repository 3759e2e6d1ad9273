/** Independent readers for tables that were written elsewhere. */
import { pyiceberg, spark } from '../peers/index.js';

/**
 * The sorted rows of a table, from its metadata's text and a map from each recorded location to a local path. Java reads
 * copies in memory, so it never visits those locations. Iceberg's generic reader has types that Spark lacks, such as
 * times and nanoseconds; but it ignores name mappings and adds the columns that deletes need,
 * so Spark reads those tables.
 */
export const javaRows = (metadata, paths) =>
  spark.python(
    `
    jvm = spark._jvm
    iceberg = jvm.org.apache.iceberg
    io = iceberg.inmemory.InMemoryFileIO()
    files = {location: open(path, "rb").read() for location, path in paths.items()}
    files["memory/current.metadata.json"] = metadata.encode()
    for location, content in files.items():
        io.addFile(location, content)
    table = iceberg.BaseTable(iceberg.StaticTableOperations("memory/current.metadata.json", io), "copy")

    def prints_badly(kind):
        return any(name in kind.toString() for name in (" binary", "<binary", "fixed[", "uuid"))

    def show(value, kind):
        if value is None or not prints_badly(iceberg.types.Types.ListType.ofOptional(0, kind)):
            return jvm.java.util.Objects.toString(value)
        if kind.isStructType():
            return [show(value.get(index), field.type()) for index, field in enumerate(kind.fields())]
        if kind.isListType():
            return [show(item, kind.elementType()) for item in value]
        if kind.isMapType():
            return [(show(key, kind.keyType()), show(value[key], kind.valueType())) for key in value]
        if kind.toString() == "uuid" and not isinstance(value, (bytes, bytearray)):
            return value.toString().replace("-", "")
        return (value if isinstance(value, (bytes, bytearray)) else iceberg.util.ByteBuffers.toByteArray(value)).hex()

    def by_generics():
        records, struct = iceberg.data.IcebergGenerics.read(table).build(), table.schema().asStruct()
        if prints_badly(struct):
            return sorted(str(show(record, struct)) for record in records.iterator())
        text = iceberg.relocated.com.google.common.base.Joiner.on("\\x1e").join(records.iterator())
        return sorted(text.split("\\x1e")) if text else []

    def by_spark():
        none, engine = jvm.scala.Option.empty(), jvm.org.apache.spark.sql
        relation = engine.execution.datasources.v2.DataSourceV2Relation.create(iceberg.spark.source.SparkTable(table), none, none)
        return rows(type(spark.range(0))(engine.classic.Dataset.ofRows(spark._jsparkSession, relation), spark))

    try:
        had_deletes = any(not one.deleteManifests(io).isEmpty() for one in table.snapshots().iterator())
        is_mapped = "schema.name-mapping.default" in table.properties()
        return by_spark() if had_deletes or is_mapped else by_generics()
    finally:
        for location in files:
            io.deleteFile(location)`,
    { metadata, paths },
  );

/** The same by PyIceberg, which reads the mapped paths in place. */
export const pyicebergRows = (metadata, paths) =>
  pyiceberg.python(
    `
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.table import StaticTable
    from pyiceberg.table.metadata import TableMetadataUtil

    class Relocated(PyArrowFileIO):
        def new_input(self, location):
            return super().new_input(paths[location])

    table = StaticTable(("copy", "copy"), TableMetadataUtil.parse_raw(metadata), "", Relocated(), NoopCatalog("none"))
    return canonical(table.scan().to_arrow())`,
    { metadata, paths },
  );

/** One Parquet file by Spark, whatever table it belongs to. */
export const parquetRows = (path) => spark.python('return rows(spark.read.parquet(path))', { path });
