/** A fast 60-bit hash, which is not collision resistant. Its values are stored, so it must never change. */
export function fastHash(data: string | Uint8Array): string {
  let low = data.length;
  let high = 1;
  for (let index = 0; index < data.length; index++) {
    low = Math.imul(low ^ (typeof data === 'string' ? data.charCodeAt(index) : (data[index] as number)), 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high ^ low, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 2).toString(36) + (low >>> 2).toString(36);
}

const PRIMES: number[] = [];
for (let n = 2; PRIMES.length < 64; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

/** The first 32 bits of the fractional part. */
const getFractionBits = (root: number): number => (root % 1) * 2 ** 32;
const INITIAL_DIGEST = Int32Array.from(PRIMES.slice(0, 8), (prime) => getFractionBits(Math.sqrt(prime)));
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (prime) => getFractionBits(Math.cbrt(prime)));

const encoder = new TextEncoder();
const schedule = new Int32Array(64);
const rotateRight = (word: number, bits: number): number => (word >>> bits) | (word << (32 - bits));

/** SHA-256 (FIPS 180-4) of the UTF-8 of `text`, in hexadecimal. Rules are synchronous, and `crypto.subtle` is not. */
export function sha256(text: string): string {
  const bytes = encoder.encode(text);
  const padded = new Uint8Array((bytes.length + 72) & ~63);
  const view = new DataView(padded.buffer);
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  view.setBigUint64(padded.length - 8, BigInt(bytes.length * 8));

  let digest = [...INITIAL_DIGEST];
  for (let offset = 0; offset < padded.length; offset += 64) {
    let [a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0] = digest;
    for (let round = 0; round < 64; round++) {
      schedule[round] = round < 16 ? view.getInt32(offset + round * 4) : extendSchedule(round);
      const choice = (rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25)) + ((e & f) ^ (~e & g));
      const majority = (rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      const sum = h + choice + (ROUND_CONSTANTS[round] as number) + (schedule[round] as number);
      h = g;
      g = f;
      f = e;
      e = (d + sum) | 0;
      d = c;
      c = b;
      b = a;
      a = (sum + majority) | 0;
    }
    digest = [a, b, c, d, e, f, g, h].map((word, index) => (word + (digest[index] as number)) | 0);
  }
  for (const [index, word] of digest.entries()) view.setInt32(index * 4, word);
  return padded.subarray(0, 32).toHex();
}

function extendSchedule(round: number): number {
  const [x, y] = [schedule[round - 15] as number, schedule[round - 2] as number];
  const mixed =
    (rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3)) + (rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10));
  return mixed + (schedule[round - 16] as number) + (schedule[round - 7] as number);
}

/** 48 random bits as decimal digits. It is unique enough for ids, and is no secret. */
export const createRandomId = (): string => `${Math.floor(Math.random() * 2 ** 48)}`;
