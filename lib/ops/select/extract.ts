// What a probe brings of an element: all of it, or just the bytes that decide its place.
import { viewOf } from '../../codec/memory';
import { scalarNamed } from '../../codec/scalars';
import { type Order, type Place, placeReaderOf } from './order';

export interface Piece {
  offset: number;
  bytes: number;
}

/** An element's place, in a form that JSON keeps. */
export interface Bound {
  index: number;
  /** Its pieces in a row. */
  extract: number[];
}

/** The value, its validity and the tie field. Those that an order lacks have no bytes. */
export function piecesOf({ value, validity, tie }: Order): [Piece, Piece, Piece] {
  return [
    { offset: value?.[1] ?? 0, bytes: value ? scalarNamed(value[0]).size : 0 },
    { offset: validity ?? 0, bytes: validity === undefined ? 0 : 1 },
    { offset: tie?.offset ?? 0, bytes: tie?.size ?? 0 },
  ];
}

/** The same order, for extracts that hold the pieces in a row. */
export function orderOfPieces(order: Order): Order {
  const [value, validity] = piecesOf(order);
  return {
    value: order.value && [order.value[0], 0],
    validity: order.validity === undefined ? undefined : value.bytes,
    tie: order.tie && { ...order.tie, offset: value.bytes + validity.bytes },
    descending: order.descending,
  };
}

export function placeOf(order: Order, { index, extract }: Bound): Place {
  return placeReaderOf(orderOfPieces(order))(viewOf(Uint8Array.from(extract)), 0, index);
}
