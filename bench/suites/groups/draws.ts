// Random columns that a kernel, JavaScript and a peer can each work out from a row's index.

/** Steps of `word ^= word >> shift; word *= factor`. Different words stay different. */
export const STIRS = [
  { shift: 16, factor: 0x85ebca6b },
  { shift: 13, factor: 0xc2b2ae35 },
  { shift: 16, factor: 0x27d4eb2f },
  { shift: 15, factor: 1 },
] as const;
/** What each column adds to the index, after the first step. */
export const COLUMN_STRIDE = 0x9e3779b9;

/** For `transform`: `draw` as below, and `write_id`, which writes "id" and a number with leading zeros. */
export const DRAW_PRELUDE = `
  uint draw(uint word, uint column) {
    ${STIRS.map(
      ({ shift, factor }, step) =>
        `word = (word ^ word >> ${shift}) * ${factor}U + ${step === 0 ? `column * ${COLUMN_STRIDE}U` : 0};`,
    ).join('\n')}
    return word;
  }
  #define write_id(text, digits, number) \\
    text[0] = 'i'; text[1] = 'd'; \\
    for (uint at = 1 + digits, rest = number; at > 1; --at, rest /= 10) text[at] = '0' + rest % 10`;

const [FIRST, SECOND, THIRD, LAST] = STIRS;

/** 32 random bits. */
export function draw(index: number, column: number): number {
  let word = Math.imul(index ^ (index >>> FIRST.shift), FIRST.factor);
  word = (word + Math.imul(column, COLUMN_STRIDE)) | 0;
  word = Math.imul(word ^ (word >>> SECOND.shift), SECOND.factor);
  word = Math.imul(word ^ (word >>> THIRD.shift), THIRD.factor);
  return (word ^ (word >>> LAST.shift)) >>> 0;
}

/** Undoes `write_id`. */
export function numberOfId(key: unknown): number {
  return typeof key === 'string' ? Number(key.slice(2)) : (key as number);
}
