// Which charts a report has, and their data. How they are drawn is up to draw.js.
import type { Link, Results } from '../harness/results';
import type { RowResult } from '../harness/suite';
import { formatBytes, KiB } from '../internals';

export interface Chart {
  id: string;
  title: string;
  /** Bars lie on their side, so that long labels fit. */
  kind: 'bars' | 'lines';
  labels: string[];
  labelAxis?: string;
  valueAxis: string;
  logarithmic?: boolean;
  /** A `reference` series is someone else's figure, and is drawn in grey. */
  series: { name: string; values: (number | null)[]; reference?: boolean }[];
}

type Measured = RowResult & { value: number };

const NANOS_IN: Record<string, number> = { ns: 1, µs: 1e3, ms: 1e6 };

export function chartsOf({ rows, links }: Results): Chart[] {
  const measured = rows.filter((row): row is Measured => row.value !== undefined);
  const inSuite = (suite: string): Measured[] => measured.filter((row) => row.suite === suite);
  const threadsAt = (bytes: number): Measured[] =>
    inSuite('threads').filter(({ point }) => point?.bytes === bytes);

  const compared = measured.filter((row) => row.ratio !== undefined && !row.point);
  const linkRows = compared.filter(
    ({ unit, reference }) => unit === 'GB/s' && /^raw (?!device)/.test(reference?.name ?? ''),
  );
  const cubRows = compared.filter(
    ({ id, reference }) => reference?.name.startsWith('CUB') && !id.endsWith('-large'),
  );
  return [
    beside('ceiling', "Bulk transfers beside the driver's ceiling", linkRows, 'raw OpenCL'),
    beside(
      'hits',
      'Cache hits beside a typed array',
      compared.filter(({ reference }) => reference?.name === 'Float64Array'),
      'Float64Array',
    ),
    beside('cub', 'Queries on random u32 beside CUB', cubRows, 'CUB'),
    byLength('scan', 'Scan of u32 by length', inSuite('scan-lengths')),
    byLength('filter', 'Compaction of u32 by length, half kept', inSuite('filter-lengths')),
    alternatives(inSuite('alternatives')),
    linkRates(links ?? []),
    ...bothViews(
      'element-size',
      'Random access by element size',
      inSuite('element-sizes'),
      'element size',
    ),
    ...bothViews('page-size', '8 B elements by page size', inSuite('page-sizes'), 'page size'),
    ...bothViews('pattern', '8 B elements by access pattern', inSuite('patterns')),
    sweep(
      'threads-large',
      'Random 512 KiB elements by threads',
      threadsAt(512 * KiB),
      'bandwidth',
      'threads',
    ),
    sweep('threads-small', 'Random 8 B elements by threads', threadsAt(8), 'latency', 'threads'),
  ].filter(({ labels }) => labels.length > 0);
}

function referenceOf({ reference }: RowResult): number | null {
  return reference && 'value' in reference ? reference.value : null;
}

function beside(id: string, title: string, rows: Measured[], other: string): Chart {
  return {
    id,
    title,
    kind: 'bars',
    labels: rows.map((row) => row.title),
    valueAxis: rows.at(0)?.unit ?? '',
    series: [
      { name: 'virtual-multi-array', values: rows.map(({ value }) => value) },
      { name: other, values: rows.map(referenceOf), reference: true },
    ],
  };
}

function alternatives(rows: Measured[]): Chart {
  const valuesOf = (ours: boolean): (number | null)[] =>
    rows.map(({ id, value }) => (id.startsWith('lookup-get') === ours ? value : null));
  return {
    id: 'alternatives',
    title: 'A random 64 B record, here and in the alternatives',
    kind: 'bars',
    labels: rows.map((row) => row.title),
    valueAxis: 'ns a record',
    logarithmic: true,
    series: [
      { name: 'data on the card', values: valuesOf(true) },
      { name: 'data in RAM', values: valuesOf(false), reference: true },
    ],
  };
}

function linkRates(links: Link[]): Chart {
  return {
    id: 'cards',
    title: "Each card's link",
    kind: 'bars',
    labels: links.map(({ card }) => card.name),
    valueAxis: 'GB/s',
    series: [
      { name: 'reading', values: links.map((link) => link.readBytesPerSecond / 1e9) },
      { name: 'writing', values: links.map((link) => link.writeBytesPerSecond / 1e9) },
    ],
  };
}

function byLength(id: string, title: string, rows: Measured[]): Chart {
  return { ...sweep(id, title, rows, 'latency', 'elements'), valueAxis: 'ms a call' };
}

function bothViews(id: string, title: string, rows: Measured[], labelAxis?: string): Chart[] {
  return (['latency', 'bandwidth'] as const).map((view) =>
    sweep(`${id}-${view}`, `${title}: ${view}`, rows, view, labelAxis),
  );
}

/** Rows that time one element each, placed by their `point`. Without `labelAxis`, x is a name. */
function sweep(
  id: string,
  title: string,
  rows: Measured[],
  view: 'latency' | 'bandwidth',
  labelAxis?: string,
): Chart {
  const points = rows.flatMap((row) => (row.point ? [{ ...row.point, row }] : []));
  const xs = [...new Set(points.map(({ x }) => x))];
  const valuesOf = (series: string, pick: (row: Measured) => number | null): (number | null)[] =>
    xs.map((x) => {
      const point = points.find((candidate) => candidate.series === series && candidate.x === x);
      const time = point ? pick(point.row) : null;
      if (!point || time === null) return null;
      return view === 'latency' ? time : point.bytes / (time * NANOS_IN[point.row.unit]);
    });

  const series: Chart['series'] = [...new Set(points.map((point) => point.series))].map((name) => ({
    name,
    values: valuesOf(name, ({ value }) => value),
  }));
  const withCeiling = points.find(({ row }) => referenceOf(row) !== null);
  if (withCeiling) {
    const values = valuesOf(withCeiling.series, referenceOf);
    series.push({ name: 'raw blocking read', values, reference: true });
  }

  const isThreads = labelAxis === 'threads';
  return {
    id,
    title,
    kind: labelAxis === undefined ? 'bars' : 'lines',
    labels: xs.map((x) => (typeof x === 'number' && !isThreads ? formatBytes(x) : String(x))),
    labelAxis,
    valueAxis: view === 'latency' ? `${rows.at(0)?.unit} an element` : 'GB/s',
    logarithmic: !isThreads,
    series,
  };
}
