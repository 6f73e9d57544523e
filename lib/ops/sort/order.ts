// What a sort goes by.
import type { Codec } from '../../codec/codec';
import { requireLayout } from '../../codec/layout';
import { resolvePath } from '../../codec/path';
import { u32 } from '../../codec/scalars';
import { shapeOf } from '../../codec/shape';
import {
  ANY_SCALAR,
  chooseNullableField,
  fieldOfKey,
  type ScalarField,
  validityAfter,
} from '../../job/fields';
import type { CommandList } from '../../job/job';
import { Field, fieldIn, kernelStruct, Ranking, rankingOf } from '../../job/kernel-types';
import type { KernelArgument } from '../../native-job';
import { enumOrderOf } from './enum-order';
import kernels from './order.cl';

export interface SortOrder {
  readonly field: ScalarField;
  readonly descending: boolean;
  /** For an enum: each position's place among the texts. The last also serves all higher positions. */
  readonly textRanks?: Uint32Array;
}

/** An order as one card's kernels take it. */
export interface PlacedOrder extends SortOrder {
  /** What ORDER_PARAMETERS in order.cl take. */
  readonly args: readonly KernelArgument[];
}

const Order = kernelStruct('Order', { ranking: Ranking, field: Field, text_count: u32 });

export const ORDER_SOURCE = [Order.declaration, kernels];

/** The stable sorts that the option `by` takes, one after another: a nullable's flag comes last. */
export function chooseOrders(
  element: Codec<unknown>,
  by: unknown,
  descending: boolean,
): SortOrder[] {
  requireLayout(element);
  const { codec, offset } = resolvePath(element, by, 'by');
  const shape = shapeOf(codec);
  const value = shape?.kind === 'nullable' ? shape.value : codec;
  const byValue =
    shapeOf(value)?.kind === 'enum'
      ? { field: positionsAt(value, offset), textRanks: enumOrderOf(value).ranks }
      : { field: chooseNullableField(element, 'by', by, ANY_SCALAR) };
  const orders = [{ ...byValue, descending }];
  if (value === codec) return orders;
  return [...orders, { field: validityAfter(value, offset), descending: true }];
}

export function placeOrder(
  commands: CommandList,
  order: SortOrder,
  elementBytes: number,
): PlacedOrder {
  const { field, descending, textRanks } = order;
  const packed = Order.pack({
    ranking: rankingOf(field, descending, 'last'),
    field: fieldIn(field, elementBytes),
    text_count: textRanks?.length ?? 0,
  });
  const table = textRanks ? commands.scratchWith(new Uint8Array(textRanks.buffer)) : null;
  return { ...order, args: [packed, table] };
}

function positionsAt({ size }: Codec<unknown>, offset: number): ScalarField {
  return fieldOfKey([size === 1 ? 'u8' : size === 2 ? 'u16' : 'u32', offset]);
}
