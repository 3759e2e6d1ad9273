"""PyIceberg and delta-rs. Tables are loaded afresh for every call."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pyiceberg.catalog
from pyiceberg.io import load_file_io
from pyiceberg.table import StaticTable

from canonical import canonical

specs = {}
catalogs = {}
io_properties = {}
storage_options = {}


def configure(settings):
    specs.update(settings["catalogs"])
    io_properties.update(settings["io"])
    storage_options.update(settings["storage_options"])
    # Loading a SQL catalog creates its tables. Done now, no two engines race to do it.
    for name, spec in specs.items():
        if "pyiceberg" in spec:
            catalogs[name] = pyiceberg.catalog.load_catalog(name, **spec["pyiceberg"])


def scope():
    return {
        "pa": pa,
        "pq": pq,
        "canonical": canonical,
        "io_properties": io_properties,
        "load_catalog": load_catalog,
        "create_table": create_table,
        "load_table": load_table,
        "iceberg_rows": iceberg_rows,
        "iceberg_append": iceberg_append,
        "deltalake": deltalake,
        "storage_options": storage_options,
        "load_delta": load_delta,
        "write_delta": write_delta,
        "delta_rows": delta_rows,
        "delta_append": delta_append,
    }


def close():
    pass


def load_catalog(name):
    if name not in catalogs:
        raise LookupError(f"PyIceberg cannot write to {name}; it has {', '.join(catalogs)}")
    return catalogs[name]


def create_table(table, schema, **options):
    catalog, identifier = table.split(".", 1)
    return load_catalog(catalog).create_table(identifier, schema, **options)


def load_table(table):
    """Takes catalog.namespace.name, or the location of a metadata file."""
    if table.endswith(".metadata.json"):
        return StaticTable.from_metadata(table, io_properties)
    catalog, identifier = table.split(".", 1)
    if specs[catalog]["kind"] != "hadoop":
        return load_catalog(catalog).load_table(identifier)
    folder = "/".join([specs[catalog]["warehouse"], *identifier.split("."), "metadata"])
    return load_table(hinted_metadata(folder))


def hinted_metadata(folder):
    io = load_file_io(io_properties, folder)
    with io.new_input(f"{folder}/version-hint.text").open() as hint:
        version = int(hint.read())
    gzipped = f"{folder}/v{version}.gz.metadata.json"
    return gzipped if io.new_input(gzipped).exists() else f"{folder}/v{version}.metadata.json"


def iceberg_rows(table, row_filter=None, snapshot_id=None, columns=None):
    scan = load_table(table).scan(
        row_filter=row_filter or "true",
        selected_fields=tuple(columns or ["*"]),
        snapshot_id=None if snapshot_id is None else int(snapshot_id),
    )
    return canonical(scan.to_arrow())


def iceberg_append(table, records):
    loaded = load_table(table)
    loaded.append(from_records(records, loaded.schema().as_arrow()))


def options_for(url):
    return storage_options if url.startswith("s3") else None


def load_delta(url, version=None):
    return deltalake.DeltaTable(url, version=version, storage_options=options_for(url))


def write_delta(url, data, mode="append", **options):
    deltalake.write_deltalake(url, data, mode=mode, storage_options=options_for(url), **options)


def delta_rows(url, predicate=None, version=None, columns=None):
    # Through DataFusion, because to_pyarrow_table() refuses deletion vectors and column mapping.
    selected = ", ".join(f'"{column}"' for column in columns) if columns else "*"
    query = deltalake.QueryBuilder().register("t", load_delta(url, version))
    return canonical(pa.table(query.execute(f"SELECT {selected} FROM t WHERE {predicate or 'true'}").read_all()))


def delta_append(url, records):
    write_delta(url, from_records(records, pa.schema(load_delta(url).schema().to_arrow())))


def from_records(records, schema):
    """JSON has no dates or decimals, so top-level ones may come as strings."""

    def column(field):
        values = [record.get(field.name) for record in records]
        if any(isinstance(value, str) for value in values):
            return pa.array(values).cast(field.type)
        return pa.array(values, field.type)

    return pa.Table.from_arrays([column(field) for field in schema], schema=schema)
