// The order of a page's elements. Nothing here loads the addon.
import { checkBoolean, checkInteger } from '../../checks';
import type { Codec } from '../../codec/codec';
import { positionOfEnum, requireLayout, type ScalarName } from '../../codec/layout';
import { resolvePath } from '../../codec/path';
import { scalarNamed } from '../../codec/scalars';
import {
  ANY_SCALAR,
  chooseNullableField,
  type FieldKey,
  keyOfField,
  type ScalarValue,
} from '../../job/fields';

export const PAGE_KEYS = ['where', 'orderBy', 'descending', 'offset', 'limit'] as const;

const DEFAULT_LIMIT = 100;

/** A field that no two elements have alike. It compares as an integer, or else by its bytes. */
export interface TieField {
  offset: number;
  size: number;
  integer?: ScalarName | undefined;
}

/** By a value, with NaN and then null last. Then by the tie field, or without one by the index. */
export interface Order {
  value?: FieldKey | undefined;
  /** The offset of a nullable value's flag. */
  validity?: number | undefined;
  tie?: TieField | undefined;
  /** Of the value. Where there is none, of the tie field or the index. */
  descending: boolean;
}

/** Where an element stands in an order. Bytes come as a Latin-1 string, which compares as they do. */
export interface Place {
  value: ScalarValue | null;
  tie: number | bigint | string;
}

/** The page's end is a safe integer. */
export function checkPage(options: { offset?: unknown; limit?: unknown }): {
  offset: number;
  limit: number;
} {
  const { offset: given = 0, limit = DEFAULT_LIMIT } = options;
  const offset = checkInteger('offset', given, 0, Number.MAX_SAFE_INTEGER);
  if (limit !== Infinity) checkInteger('limit', limit, 0, Number.MAX_SAFE_INTEGER);
  return { offset, limit: Math.min(limit as number, Number.MAX_SAFE_INTEGER - offset) };
}

/** `tiesBy` names an integer, enum, text or bytes field. An enum goes by its position. */
export function chooseOrder(
  element: Codec<unknown>,
  options: { orderBy?: unknown; descending?: unknown },
  tiesBy?: string,
): Order {
  const { orderBy } = options;
  const descending = checkBoolean('descending', options.descending, false);
  const tie = tiesBy === undefined ? undefined : tieFieldOf(element, tiesBy);
  if (orderBy === undefined) {
    return tie?.integer ? { value: [tie.integer, tie.offset], descending } : { tie, descending };
  }
  const path = orderBy === true ? undefined : orderBy;
  const field = chooseNullableField(element, 'orderBy', path, ANY_SCALAR);
  return { value: keyOfField(field), validity: field.validity?.native.offset, tie, descending };
}

/** Gives a function that reads the place of the element at a byte offset. */
export function placeReaderOf({
  value,
  validity,
  tie,
}: Order): (view: DataView, element: number, index: number) => Place {
  const readValue = value ? scalarReaderOf(value) : () => 0;
  const readTie = tie && tieReaderOf(tie);
  return (view, element, index) => {
    const isNull = validity !== undefined && view.getUint8(element + validity) === 0;
    return {
      value: isNull ? null : readValue(view, element),
      tie: readTie ? readTie(view, element) : index,
    };
  };
}

/** As for `Array.prototype.sort`. */
export function comparatorOf(order: Order): (a: Place, b: Place) => number {
  const valueSign = order.descending ? -1 : 1;
  const tieSign = reversesTies(order) ? -1 : 1;
  return (a, b) => {
    const byClass = classOf(a.value) - classOf(b.value);
    if (byClass !== 0) return byClass;
    return valueSign * compare(a.value ?? 0, b.value ?? 0) || tieSign * compare(a.tie, b.tie);
  };
}

export function reversesTies({ value, descending }: Order): boolean {
  return descending && !value;
}

function classOf(value: Place['value']): number {
  if (value === null) return 2;
  return Number.isNaN(value) ? 1 : 0;
}

function compare<V extends ScalarValue | string>(a: V, b: V): number {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

function tieFieldOf(element: Codec<unknown>, path: string): TieField {
  const { codec, offset } = resolvePath(element, path, 'key');
  const own = requireLayout(codec);
  const layout = own.kind === 'enum' ? positionOfEnum(own) : own;
  return { offset, size: codec.size, integer: layout.kind === 'scalar' ? layout.name : undefined };
}

function scalarReaderOf([name, offset]: FieldKey): (view: DataView, at: number) => ScalarValue {
  const { decode } = scalarNamed(name) as Codec<ScalarValue>;
  return (view, element) => decode(view, element + offset);
}

function tieReaderOf({
  offset,
  size,
  integer,
}: TieField): (view: DataView, at: number) => Place['tie'] {
  if (integer) return scalarReaderOf([integer, offset]) as () => number | bigint;
  return ({ buffer, byteOffset }, element) =>
    Buffer.from(buffer, byteOffset + element + offset, size).toString('latin1');
}
