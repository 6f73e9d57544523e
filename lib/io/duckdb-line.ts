// The command that makes one Parquet file of data that no loader reads.
import { join, parse } from 'node:path';

/** For 'parquet', `path` is a folder of such files, as Spark and Hive write it. */
export function viaDuckDb(reader: 'csv' | 'json' | 'parquet', path: string): string {
  const { name, ext } = parse(path);
  const source = reader === 'parquet' ? join(path, '**', '*.parquet') : path;
  const target = ext === '.parquet' ? `${name}-converted.parquet` : `${name}.parquet`;
  const sql = `COPY (FROM read_${reader}(${literalOf(source)})) TO ${literalOf(target)}`;
  const quoted = process.platform === 'win32' ? sql : sql.replace(/["$`\\]/g, '\\$&');
  return `make one Parquet file of it for loadParquet, with: duckdb -c "${quoted}"`;
}

function literalOf(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
