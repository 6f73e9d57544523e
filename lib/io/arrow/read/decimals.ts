// A decimal is an integer of 32 to 256 bits, with a point `scale` digits from its end.
import type { Decimal } from 'apache-arrow';
import type { NumberValue } from '../../convert/cast';

/** Any decimal of up to 15 digits comes back from an f64. */
const SAFE_LIMIT = 1e15;
/** The powers of ten that an f64 holds exactly. */
const POWERS = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** The integer, as a number where it has at most 15 digits. */
export function digitsAt(view: DataView, offset: number, size: number): NumberValue {
  if (size === 4) return view.getInt32(offset, true);
  const high = view.getInt32(offset + 4, true);
  const small = high * 2 ** 32 + view.getUint32(offset, true);
  let isSmall = Math.abs(small) < SAFE_LIMIT;
  for (let at = 8; at < size; at += 4) isSmall &&= view.getInt32(offset + at, true) === high >> 31;
  if (isSmall) return small;
  let digits = view.getBigInt64(offset + size - 8, true);
  for (let at = size - 16; at >= 0; at -= 8) {
    digits = (digits << 64n) | view.getBigUint64(offset + at, true);
  }
  return digits;
}

export function sizeOfDecimal({ bitWidth }: Decimal): number {
  if ([32, 64, 128, 256].includes(bitWidth)) return bitWidth / 8;
  throw new Error(`no decimal has ${bitWidth} bits`);
}

export function nearestFloat(digits: NumberValue, scale: number): number {
  const isExact = typeof digits === 'number' && scale >= 0 && scale < POWERS.length;
  return isExact ? digits / POWERS[scale] : Number(`${digits}e${-scale}`);
}

/** Whether the nearest f64, rounded to as many digits, is the decimal again. */
export function survivesAsFloat(digits: NumberValue, scale: number): boolean {
  if (typeof digits === 'number' && (digits === 0 || Math.abs(scale) < 290)) return true;
  const significant = String(digits).replace(/^-|0+$/g, '');
  const printed = Math.abs(nearestFloat(digits, scale)).toExponential(significant.length - 1);
  return printed.replace(/\.|e.*/g, '') === significant;
}

/** Undefined for a decimal with a fraction. */
export function exactInteger(digits: NumberValue, scale: number): NumberValue | undefined {
  if (scale === 0) return digits;
  const unit = 10n ** BigInt(Math.min(Math.abs(scale), 100)); // No decimal has that many digits.
  if (scale < 0) return BigInt(digits) * unit;
  return BigInt(digits) % unit === 0n ? BigInt(digits) / unit : undefined;
}

export function spellDecimal(digits: NumberValue, scale: number): string {
  if (scale <= 0 || scale > 100) return scale === 0 ? `${digits}` : `${digits}e${-scale}`;
  const text = String(digits).replace(/\d+/, (it) => it.padStart(scale + 1, '0'));
  return `${text.slice(0, -scale)}.${text.slice(-scale)}`;
}

export function lostDigits(place: string, digits: NumberValue, scale: number): string {
  const cause = `${place} has ${spellDecimal(digits, scale)}, which has more digits than an f64 keeps`;
  return `${cause}: round it with a codec and \`cast: true\`, or leave it out with \`columns\``;
}
