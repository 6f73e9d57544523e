// Figures and tables as people read them. Sizes are binary (MiB), rates decimal (GB/s).

export const KiB = 2 ** 10;
export const MiB = 2 ** 20;
export const GiB = 2 ** 30;

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** Three significant digits, and every digit of a larger whole part. */
export function formatNumber(value: number): string {
  const digits =
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', digits);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${formatNumber(bytes / KiB ** power)} ${UNITS[power]}`;
}

/** Reads '44', '64MiB' or '6.4 GiB'. Undefined for any other text. */
export function parseBytes(text: string): number | undefined {
  const [, amount, unit = 'B'] = /^(\d+(?:\.\d+)?) ?([KMGT]iB|B)?$/.exec(text) ?? [];
  if (amount === undefined || (unit === 'B' && amount.includes('.'))) return undefined;
  return Math.round(Number(amount) * KiB ** UNITS.indexOf(unit));
}

export function formatRate(bytesPerSecond: number): string {
  return `${formatNumber(bytesPerSecond / 1e9)} GB/s`;
}

export function table(rows: readonly (readonly string[])[], indent = ''): string {
  const widthOf = (column: number): number =>
    Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) =>
      (indent + row.map((cell, column) => cell.padEnd(widthOf(column))).join('  ')).trimEnd(),
    )
    .join('\n');
}

/** An error's message, and its code where the message doesn't hold it. */
export function messageOf(error: unknown): string {
  const { message, code } = Object(error) as { message?: unknown; code?: unknown };
  if (typeof message !== 'string') return String(error);
  return typeof code === 'string' && !message.includes(code) ? `${message} (${code})` : message;
}
