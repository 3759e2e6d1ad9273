import { randomUUID } from 'node:crypto';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import {
  catalog,
  deltaCatalogs,
  deltars,
  icebergCatalogs,
  newTable,
  pyiceberg,
  redisUrl,
  s3,
  s3Client,
  spark,
} from './index.js';

const AWKWARD = `SELECT 9223372036854775807L AS id, double('NaN') AS nan, float('-0.0') AS zero, '' AS empty,
  string(NULL) AS nothing, X'00ff' AS bytes, 1.50BD AS price, DATE'0001-01-01' AS day,
  TIMESTAMP'1969-12-31 23:59:59.999999' AS instant, TIMESTAMP_NTZ'2024-01-02 03:04:05' AS wall,
  array(1, NULL) AS list, map('k', named_struct('x', true)) AS nested`;
const AWKWARD_ROW =
  'id=9223372036854775807, nan=NaN, zero=-0.0, empty="", nothing=null, bytes=0x00ff, price=1.50, day=0001-01-01, ' +
  'instant=1969-12-31T23:59:59.999999Z, wall=2024-01-02T03:04:05.000000, list=[1, null], nested={"k": {x=true}}';

describe('Iceberg peers', () => {
  test.each(icebergCatalogs)('PyIceberg reads exactly what Spark wrote to $name', async (within) => {
    const { id } = await newTable(within);
    await spark.sql(`CREATE TABLE ${id} USING iceberg AS ${AWKWARD}`);
    expect(await pyiceberg.rows(id)).toEqual([AWKWARD_ROW]);
    expect(await spark.rows(`SELECT * FROM ${id}`)).toEqual([AWKWARD_ROW]);
  });

  test.each(icebergCatalogs.filter((each) => each.pyiceberg))(
    'Spark sees each PyIceberg commit to $name',
    async (within) => {
      const { id } = await newTable(within);
      await pyiceberg.python('create_table(id, pa.schema([("n", pa.int64())]))', { id });
      await pyiceberg.append(id, [{ n: 1 }]);
      expect(await spark.rows(`SELECT * FROM ${id}`)).toEqual(['n=1']);
      await pyiceberg.append(id, [{ n: 2n ** 62n + 1n }]);
      expect(await spark.rows(`SELECT * FROM ${id}`)).toEqual(['n=1', 'n=4611686018427387905']);

      const [snapshotId = ''] = await pyiceberg.snapshotIds(id);
      expect(await pyiceberg.rows(id, { snapshotId })).toEqual(['n=1']);
      expect(await pyiceberg.rows(id, { filter: 'n < 2' })).toEqual(['n=1']);
    },
  );
});

describe('Delta peers', () => {
  test.each(deltaCatalogs)('delta-rs reads exactly what Spark wrote to $name', async (within) => {
    const { sql, url } = await newTable(within);
    await spark.sql(`CREATE TABLE ${sql} USING delta AS ${AWKWARD}`);
    expect(await deltars.rows(url)).toEqual([AWKWARD_ROW]);
    expect(await spark.rows(`SELECT * FROM ${sql}`)).toEqual([AWKWARD_ROW]);
  });

  test.each(deltaCatalogs)('Spark sees each delta-rs commit to $name', async (within) => {
    const { sql, url } = await newTable(within);
    await deltars.python('write_delta(url, pa.table({"n": [1]}))', { url });
    expect(await spark.rows(`SELECT * FROM ${sql}`)).toEqual(['n=1']);
    await deltars.append(url, [{ n: 2 }]);
    expect(await spark.sql(`SELECT sum(n) AS total FROM ${sql}`)).toEqual([{ total: 3 }]);

    expect(await deltars.rows(url, { version: 0 })).toEqual(['n=1']);
    expect(await deltars.rows(url, { filter: 'n > 1' })).toEqual(['n=2']);
  });
});

describe('scenario code', () => {
  test('overlaps with other requests', async () => {
    const key = randomUUID();
    const meet = () =>
      pyiceberg.python('import threading; return state.setdefault(key, threading.Barrier(2)).wait(20)', { key });
    expect((await Promise.all([meet(), meet()])).sort()).toEqual([0, 1]);
  });

  test("fails with the engine's own error", async () => {
    const { id } = await newTable(catalog('rest_local'));
    await expect(spark.rows(`SELECT * FROM ${id}`)).rejects.toThrow('TABLE_OR_VIEW_NOT_FOUND');
    await expect(pyiceberg.rows(id)).rejects.toThrow('NoSuchTableError');
  });
});

describe('servers', () => {
  test('S3 lets exactly one of many conditional puts win', async () => {
    const client = s3Client(s3);
    const put = { Bucket: s3.bucket, Key: randomUUID(), Body: 'x', IfNoneMatch: '*' };
    const race = await Promise.allSettled(Array.from({ length: 8 }, () => client.send(new PutObjectCommand(put))));
    client.destroy();
    expect(race.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  });

  test('Redis answers', async () => {
    const redis = new Redis(redisUrl);
    expect(await redis.ping()).toBe('PONG');
    redis.disconnect();
  });
});
