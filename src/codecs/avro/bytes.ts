export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

const endedEarly = (): Error => new Error('the data ends in the middle of a value');

/** A varint of this many bytes holds 49 bits, which a double carries exactly. */
const SHORT_VARINT_BYTES = 7;
const LONGEST_VARINT_BYTES = 10;

export class ByteReader {
  constructor(
    readonly buffer: Buffer,
    public position = 0,
  ) {}

  get atEnd(): boolean {
    return this.position === this.buffer.length;
  }

  byte(): number {
    const byte = this.buffer[this.position++];
    if (byte === undefined) throw endedEarly();
    return byte;
  }

  /** An int, or a long that is known to be a count or a size. */
  number(): number {
    const value = this.varint();
    if (typeof value === 'number') return value;
    if (!Number.isSafeInteger(Number(value))) throw new Error(`${value} is too large for a count`);
    return Number(value);
  }

  long(): bigint {
    return BigInt(this.varint());
  }

  bytes(length = this.number()): Buffer {
    return this.buffer.subarray(this.skip(length), this.position);
  }

  text(): string {
    return this.buffer.toString('utf8', this.skip(this.number()), this.position);
  }

  /** Returns where the skipped bytes start. */
  skip(length: number): number {
    const start = this.position;
    if (length < 0 || start + length > this.buffer.length) throw endedEarly();
    this.position += length;
    return start;
  }

  skipVarints(count: number): void {
    const { buffer } = this;
    let { position } = this;
    for (let left = count; left > 0;) {
      const byte = buffer[position++];
      if (byte === undefined) throw endedEarly();
      if (byte < 0x80) left--;
    }
    this.position = position;
  }

  /** The number of items in the next block of an array or map; 0 at its end. */
  blockLength(): number {
    const count = this.number();
    if (count < 0) this.skipVarints(1);
    if (Math.abs(count) > this.buffer.length) throw endedEarly();
    return Math.abs(count);
  }

  private varint(): number | bigint {
    let byte = this.byte();
    if (byte < 0x80) return (byte >> 1) ^ -(byte & 1);
    let low = byte & 0x7f;
    for (let index = 1, scale = 0x80; index < SHORT_VARINT_BYTES; index++, scale *= 0x80) {
      byte = this.byte();
      low += (byte & 0x7f) * scale;
      if (byte < 0x80) return low % 2 === 0 ? low / 2 : -(low + 1) / 2;
    }
    for (let index = 0, high = 0; index < LONGEST_VARINT_BYTES - SHORT_VARINT_BYTES; index++) {
      byte = this.byte();
      high |= (byte & 0x7f) << (7 * index);
      if (byte >= 0x80) continue;
      const zigzag = (BigInt(high) << 49n) | BigInt(low);
      if (zigzag >> 64n === 0n) return (zigzag >> 1n) ^ -(zigzag & 1n);
      break;
    }
    throw new Error('a number is longer than 64 bits');
  }
}

export class ByteWriter {
  private buffer = Buffer.allocUnsafe(1024);
  length = 0;

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  long(value: number | bigint): void {
    if (value >= 2 ** 30 || value <= -(2 ** 30)) return this.wideLong(BigInt(value));
    let zigzag = (Number(value) << 1) ^ (Number(value) >> 31);
    for (; zigzag >= 0x80; zigzag >>>= 7) this.byte((zigzag & 0x7f) | 0x80);
    this.byte(zigzag);
  }

  float(value: number): void {
    this.reserve(4);
    this.length = this.buffer.writeFloatLE(value, this.length);
  }

  double(value: number): void {
    this.reserve(8);
    this.length = this.buffer.writeDoubleLE(value, this.length);
  }

  bytes(value: Uint8Array): void {
    this.long(value.length);
    this.raw(value);
  }

  text(value: string): void {
    this.bytes(Buffer.from(value));
  }

  raw(source: Uint8Array, start = 0, end = source.length): void {
    this.reserve(end - start);
    // Making a view costs more than copying a few bytes by hand.
    if (end - start > 64) this.buffer.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end;) this.buffer[to++] = source[from++] as number;
    this.length += end - start;
  }

  /** Returns a copy of what was written, and starts afresh. */
  take(): Buffer {
    const bytes = Buffer.allocUnsafe(this.length);
    this.buffer.copy(bytes, 0, 0, this.length);
    this.length = 0;
    return bytes;
  }

  private wideLong(value: bigint): void {
    if (BigInt.asIntN(64, value) !== value) throw new Error(`${value} does not fit in a long`);
    let zigzag = (value << 1n) ^ (value >> 63n);
    for (; zigzag >= 0x80n; zigzag >>= 7n) this.byte(Number(zigzag & 0x7fn) | 0x80);
    this.byte(Number(zigzag));
  }

  private reserve(bytes: number): void {
    if (this.length + bytes <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(2 * (this.length + bytes));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }
}
