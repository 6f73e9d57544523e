// Finds the longest value of each column of text, which gives the width of its `utf8`.
import type { Data, DataType, Field } from 'apache-arrow';
import { joinPath, malformed } from '../refusals';
import { DictionaryIndex } from './dictionaries';
import { arrow } from './library';
import { columnAt, hasText, isText, type TextWidths } from './types';

/** Takes one batch's share of a column. */
export type Measure = (data: Data) => void;

const { DataType: Types } = arrow;

/** Measures the text in those children of a struct whose fields are among `chosen`. */
export function measurerOfFields(
  fields: readonly Field[],
  chosen: ReadonlySet<Field>,
  path: string,
  widths: TextWidths,
): Measure {
  const parts = fields.flatMap((field, child) => {
    if (!chosen.has(field) || !hasText(field.type)) return [];
    return { child, measure: measurerOf(field.type, joinPath(path, field.name), widths) };
  });
  return (data) => {
    for (const { child, measure } of parts) measure(data.children[child]);
  };
}

function measurerOf(type: DataType, path: string, widths: TextWidths): Measure {
  if (isText(type)) return (data) => measureText(data, path, widths);
  if (Types.isStruct(type)) {
    return measurerOfFields(type.children, new Set(type.children), path, widths);
  }
  if (Types.isDictionary(type)) {
    const measurePart = measurerOf(type.dictionary, path, widths);
    const dictionary = new DictionaryIndex();
    return (data) => dictionary.follow(data).forEach(measurePart);
  }
  const measureItems = measurerOf(type.children[0].type, path, widths);
  return (data) => measureItems(data.children[0]);
}

function measureText(
  { length, valueOffsets: offsets }: Data,
  path: string,
  widths: TextWidths,
): void {
  if (length > 0 && length >= offsets.length) {
    throw malformed(`${columnAt(path)} has damaged offsets`);
  }
  let widest = widths.get(path) ?? 0;
  for (let row = 0; row < length; row++) {
    widest = Math.max(widest, Number(offsets[row + 1]) - Number(offsets[row]));
  }
  widths.set(path, widest);
}
