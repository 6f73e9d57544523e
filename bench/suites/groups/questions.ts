// The table and the questions of the db-benchmark's group-by, as data for every engine.

/** The values of a column with few of them. */
const K = 100;

export interface Column {
  name: string;
  /** What `draw` takes as the column. */
  position: number;
  /** An integer is uniform, from 1 to this. Without it, the column is a float below 100. */
  values?: number;
  /** With this it is text: "id" and the integer. */
  digits?: number;
}

export interface Question {
  number: number;
  by: string[];
  aggregates: [kind: 'count' | 'sum' | 'mean' | 'min' | 'max', column: string][];
  /** So many rows, with the largest values of the first aggregate. */
  top?: number;
}

/** An engine's answer: its rows one after another, text as its number, in the order of their keys. */
export interface Answer {
  engine: string;
  seconds: number;
  cells: Float64Array;
}

export function columnsFor(rows: number): Column[] {
  const many = Math.ceil(rows / K);
  return [
    { name: 'id1', values: K, digits: 3 },
    { name: 'id2', values: K, digits: 3 },
    { name: 'id3', values: many, digits: 10 },
    { name: 'id4', values: K },
    { name: 'id5', values: K },
    { name: 'id6', values: many },
    { name: 'v1', values: 5 },
    { name: 'v2', values: 15 },
    { name: 'v3' },
  ].map((column, position) => ({ ...column, position }));
}

const VALUES = ['v1', 'v2', 'v3'];

// prettier-ignore
export const QUESTIONS: Question[] = [
  { number: 1, by: ['id1'], aggregates: [['sum', 'v1']] },
  { number: 2, by: ['id1', 'id2'], aggregates: [['sum', 'v1']] },
  { number: 3, by: ['id3'], aggregates: [['sum', 'v1'], ['mean', 'v3']] },
  { number: 4, by: ['id4'], aggregates: VALUES.map((column) => ['mean', column]) },
  { number: 5, by: ['id6'], aggregates: VALUES.map((column) => ['sum', column]) },
  { number: 7, by: ['id3'], aggregates: [['max', 'v1'], ['min', 'v2']] },
  { number: 10, by: ['id1', 'id2', 'id3', 'id4', 'id5', 'id6'], aggregates: [['sum', 'v3'], ['count', 'v3']], top: 10 },
];
