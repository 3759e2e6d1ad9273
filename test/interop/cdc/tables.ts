/** Merge-on-read tables written by Spark and by Iceberg's Java writers, and what Spark makes of them. */
import { newTable, spark } from '../peers/index.js';
import { DELTA, ICEBERG } from './maintenance.js';

export const FORMATS = ['Iceberg v2', 'Iceberg v3', 'Delta'];

const MERGE_ON_READ = ['delete', 'update', 'merge'].map((kind) => `'write.${kind}.mode' = 'merge-on-read'`).join();

/** Rows whose order by `x` and `y` is far from their order by `id`. Even ids are in part 0, and odd ones in part 1. */
export const rowsBetween = (from, to) =>
  `SELECT id, id % 2 AS part, id * 37 % 101 AS x, id * 53 % 89 AS y, 'new' AS note FROM range(${from}, ${to}, 1, 1)`;

/** Two files in each of two partitions, with ids from 0 to 199. */
export async function createTable(format, granularity = 'file') {
  const isDelta = format === 'Delta';
  const table = await newTable(isDelta ? DELTA : ICEBERG);
  const properties = isDelta
    ? `'delta.enableDeletionVectors' = 'true'`
    : `'format-version' = '${format.at(-1)}', 'write.delete.granularity' = '${granularity}', ${MERGE_ON_READ}`;
  await spark.sql(
    `CREATE TABLE ${table.sql} USING ${isDelta ? 'delta' : 'iceberg'} PARTITIONED BY (part)
      TBLPROPERTIES (${properties}) AS ${rowsBetween(0, 100)}`,
    `INSERT INTO ${table.sql} ${rowsBetween(100, 200)}`,
  );
  const lineage = format === 'Iceberg v3' ? ', _row_id, _last_updated_sequence_number' : '';
  return { ...table, isDelta, rows: () => spark.rows(`SELECT *${lineage} FROM ${table.sql}`) };
}

/** Runs Python in which `iceberg` is the Java package and `table` the Java table. */
export const withJavaTable = (id, lines, args = {}) =>
  spark.python(
    `
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, id)${lines}`,
    { id, ...args },
  );

/** How many live files there are of each kind, by Java's reading of the manifests. */
export const fileCounts = (id) =>
  withJavaTable(
    id,
    `
    counts = {"DATA": 0, "POSITION_DELETES": 0, "EQUALITY_DELETES": 0}
    snapshot, io, specs = table.currentSnapshot(), table.io(), table.specs()
    readers = [iceberg.ManifestFiles.read(one, io, specs) for one in snapshot.dataManifests(io)]
    readers += [iceberg.ManifestFiles.readDeleteManifest(one, io, specs) for one in snapshot.deleteManifests(io)]
    for reader in readers:
        files = reader.iterator()
        while files.hasNext():
            counts[files.next().content().name()] += 1
        reader.close()
    return dict(zip(["data", "positions", "equalities"], counts.values()))`,
  );

/**
 * One checkpoint of Flink's upsert sink, in one commit. Each upsert writes an equality delete of its key and a row;
 * a key that returns within the checkpoint has its earlier row deleted by position. The ids share a partition.
 */
export const upsert = (id, keys, note, times = {}) =>
  withJavaTable(
    id,
    `
    from json import dumps
    gateway = spark.sparkContext._gateway
    schema, spec, key_schema = table.schema(), table.spec(), table.schema().select(["id", "part"])
    key_ids = gateway.new_array(gateway.jvm.int, 2)
    key_ids[0], key_ids[1] = [field.fieldId() for field in key_schema.columns()]
    builder = getattr(iceberg.data, "GenericFileWriterFactory$Builder")(table)
    factory = builder.equalityFieldIds(key_ids).equalityDeleteRowSchema(key_schema).build()
    files = iceberg.io.OutputFileFactory.builderFor(table, 0, 0).build()

    def record(struct, **values):
        # py4j sends a small number as an Integer, so Java parses the values itself.
        text = dumps({str(struct.field(name).fieldId()): value for name, value in values.items()})
        parsed = iceberg.SingleValueParser.fromJson(struct, text)
        for name in times.keys() & values.keys():
            kind = "OffsetDateTime" if "+" in times[name] else "LocalDateTime"
            parsed.setField(name, getattr(spark._jvm.java.time, kind).parse(times[name]))
        return parsed

    part = keys[0] % 2
    partition = record(spec.partitionType(), part=part)
    output = lambda: files.newOutputFile(spec, partition)
    data_output = output()
    data = factory.newDataWriter(data_output, spec, partition)
    equalities = factory.newEqualityDeleteWriter(output(), spec, partition)
    written, superseded = {}, []
    for position, key in enumerate(keys):
        if key in written:
            superseded.append(written[key])
        else:
            equalities.write(record(key_schema.asStruct(), id=key, part=part))
        written[key] = position
        data.write(record(schema.asStruct(), id=key, part=part, x=position, y=0, note=note, **times))
    data.close()
    equalities.close()
    delta = table.newRowDelta().addRows(data.toDataFile()).addDeletes(equalities.toDeleteFile())

    path = data.toDataFile().location()
    if superseded and iceberg.TableUtil.formatVersion(table) == 2:
        positions = factory.newPositionDeleteWriter(output(), spec, partition)
        for position in sorted(superseded):
            positions.write(iceberg.deletes.PositionDelete.create().set(path, position))
        positions.close()
        delta.addDeletes(positions.toDeleteFile())
    elif superseded:
        puffins = iceberg.io.OutputFileFactory.builderFor(table, 0, 1).format(iceberg.FileFormat.PUFFIN).build()
        # A function from a path to null: the data file is new, so it has no earlier vector.
        java = spark._jvm.java
        of_class = java.lang.Class.forName
        nothing = java.lang.invoke.MethodHandles.empty(java.lang.invoke.MethodType.genericMethodType(1))
        no_earlier_vector = java.lang.invoke.MethodHandleProxies.asInterfaceInstance(of_class("java.util.function.Function"), nothing)
        vectors = iceberg.deletes.BaseDVFileWriter(puffins, no_earlier_vector)
        for position in superseded:
            vectors.delete(path, position, spec, partition)
        vectors.close()
        delta.addDeletes(vectors.result().deleteFiles()[0])
    delta.commit()`,
    { keys, note, times },
  );
