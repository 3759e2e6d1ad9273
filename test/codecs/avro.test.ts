import { crc32, deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import snappy from 'snappyjs';
import { expect, test } from 'vitest';
import { DamagedError, RefusalError } from '../../src/base/errors.js';
import {
  ByteReader,
  ByteWriter,
  ContainerWriter,
  encodeRecord,
  openContainer,
  parseRecordSchema,
  RecordView,
} from '../../src/codecs/avro/index.js';
import { avroFile, readAvro } from '../formats/iceberg/fixture.js';

const SCHEMA = {
  type: 'record',
  name: 'row',
  fields: [
    { name: 'id', type: 'long', 'field-id': 1 },
    { name: 'text', type: ['string', 'null'], 'field-id': 2 },
    { name: 'numbers', type: { type: 'array', items: 'double', 'element-id': 4 }, 'field-id': 3 },
  ],
};
const row = (id) => ({ id, text: `row ${id}`, numbers: [1.5, -0] });

async function readAll(bytes) {
  const rows = [];
  (await openContainer(bytes, 'rows.avro')).forEach((view) =>
    rows.push({ id: view.long(1), text: view.text(2) ?? null, numbers: view.value(3) }),
  );
  return rows;
}

const edges = Array.from({ length: 63 }, (_, bits) => [-1n, 0n, 1n].map((step) => 2n ** BigInt(bits) + step)).flat();
const rows = fc.array(
  fc.record(
    {
      id: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      text: fc.option(fc.string({ unit: 'binary' })),
      numbers: fc.array(fc.double()),
    },
    { noNullPrototype: true },
  ),
);
const edgeRows = [...edges, ...edges.map((id) => -id), 2n ** 63n - 1n, -(2n ** 63n)].map(row);

test('reads exactly what another library writes, and the other way round', async () => {
  const agrees = async (expected) => {
    expect(await readAll(avroFile(SCHEMA, [expected]))).toEqual(expected);
    const file = new ContainerWriter(JSON.stringify(SCHEMA), {});
    for (const { id, text, numbers } of expected)
      file.append((writer) => encodeRecord(file.type, { 1: id, 2: text, 3: numbers }, writer));
    expect((await readAvro(file.finish())).records).toEqual(expected);
  };
  await fc.assert(fc.asyncProperty(rows, agrees), { seed: 1, numRuns: 30, examples: [[edgeRows]] });
});

test('keeps the schema text and header values verbatim', async () => {
  const text = JSON.stringify(SCHEMA, undefined, 1);
  const { header } = await readAvro(new ContainerWriter(text, { content: 'däta' }).finish());
  expect(header).toMatchObject({ 'avro.schema': text, content: 'däta' });
});

function withChecksum(bytes, checksum = crc32(bytes)) {
  const tail = Buffer.alloc(4);
  tail.writeUInt32BE(checksum);
  return Buffer.concat([snappy.compress(bytes), tail]);
}
/** One raw block in a frame that does not state its size, as streaming compressors write it. */
const zstdFrame = (bytes) =>
  Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0, (bytes.length << 3) | 1, bytes.length >> 5, 0, ...bytes]);

test.each([
  ['deflate', deflateRawSync],
  ['snappy', withChecksum],
  ['zstandard', zstdFrame],
])('reads %s blocks', async (codec, compress) => {
  expect(await readAll(avroFile(SCHEMA, [[row(1n)], [row(2n)]], { codec, compress }))).toEqual([row(1n), row(2n)]);
});

test('refuses an unknown codec by name, and notices a wrong checksum', async () => {
  await expect(readAll(avroFile(SCHEMA, [], { codec: 'xz' }))).rejects.toThrow(RefusalError);
  const wrong = avroFile(SCHEMA, [[row(1n)]], { codec: 'snappy', compress: (bytes) => withChecksum(bytes, 1) });
  await expect(readAll(wrong)).rejects.toThrow('rows.avro is damaged: a block fails its checksum');
});

test('a file cut anywhere but between blocks is damaged', async () => {
  const whole = avroFile(SCHEMA, [[row(1n), row(2n)]]);
  const headerLength = avroFile(SCHEMA, []).length;
  for (let length = 0; length < whole.length; length++) {
    if (length !== headerLength) await expect(readAll(whole.subarray(0, length))).rejects.toThrow(DamagedError);
  }
});

test.each([2, 6])('a block whose record count is wrong (%i) is damaged', async (zigzag) => {
  const bytes = avroFile(SCHEMA, [[row(1n), row(2n)]]);
  bytes[avroFile(SCHEMA, []).length] = zigzag;
  await expect(readAll(bytes)).rejects.toThrow(DamagedError);
});

test('reads arrays written in sized blocks', () => {
  const fields = [
    { name: 'a-b', type: { type: 'array', items: 'int' }, 'field-id': 1 },
    { name: 'after', type: 'int', 'field-id': 2 },
  ];
  const view = RecordView.of(parseRecordSchema(JSON.stringify({ type: 'record', name: 'r', fields })));
  view.scan(new ByteReader(Buffer.of(3, 4, 2, 4, 2, 6, 0, 14)));
  expect([view.value(1), view.number(2)]).toEqual([[1, 2, 3], 7]);
});

test('copies fields by id into a schema with another order, names and types', () => {
  const type = (...fields) =>
    parseRecordSchema(
      JSON.stringify({
        type: 'record',
        name: 'r',
        fields: fields.map(([id, name, type]) => ({ name, type, 'field-id': id })),
      }),
    );
  const from = type([1, 'a', { type: 'array', items: 'int' }], [2, 'b', 'string'], [3, 'c', 'float']);
  const to = type(
    [3, 'a', 'double'],
    [9, 'new', ['null', 'int']],
    [2, 'x', ['null', 'string']],
    [1, 'y', { type: 'array', items: 'long' }],
  );
  const writer = new ByteWriter();
  encodeRecord(from, { 1: [5], 2: 'kept', 3: 0.5 }, writer);
  RecordView.of(from).scan(new ByteReader(writer.take()));
  RecordView.of(from).copyTo(to, writer);
  RecordView.of(to).scan(new ByteReader(writer.take()));
  expect([1, 2, 3, 9].map((id) => RecordView.of(to).value(id))).toEqual([[5n], 'kept', 0.5, undefined]);
});
