// groupBy, and countDistinct, which counts the groups of one key.
import type { ArrayCore } from '../../array/core';
import type { Cancel, Range } from '../../array/options';
import { checkOptions, checkSignal } from '../../checks';
import { requireLayout } from '../../codec/layout';
import { Records } from '../../codec/records';
import { type Predicate, withoutNulls } from '../../job/conditions/predicate';
import { validityAfter } from '../../job/fields';
import {
  AGGREGATE_KEYS,
  type AnyAggregate,
  predicateOf,
  QUERY_KEYS,
  runQuery,
} from '../../job/query';
import type { Groups } from './attempt';
import { findGroups } from './find-groups';
import {
  type Grouping,
  groupingOf,
  keyOperandOf,
  type Ordering,
  ORDERING_KEYS,
  rowCodecOf,
} from './grouping';

export async function groupBy<T, R>(
  core: ArrayCore<T>,
  by: unknown,
  aggregates: unknown,
  given: (Range & Cancel & Ordering & { where?: unknown }) | undefined,
): Promise<Records<R>> {
  const options = checkOptions('options', given, [...QUERY_KEYS, 'where', ...ORDERING_KEYS]);
  const grouping = groupingOf(core.codec, by, aggregates, options);
  const { count, rows } = await ask('groupBy', core, options, predicateOf(core, options), grouping);
  // Zero bytes are counts and sums of 0, and nulls.
  const isEmptyTotal = count === 0 && grouping.keys.length === 0 && grouping.limit > 0;
  return new Records(grouping.codec, isEmptyTotal ? 1 : rows) as Records<R>;
}

export async function countDistinct<T>(
  core: ArrayCore<T>,
  given: AnyAggregate | undefined,
): Promise<number> {
  const options = checkOptions('options', given, AGGREGATE_KEYS);
  requireLayout(core.codec);
  const field = keyOperandOf(core.codec, 'field', options.field);
  const validity = field.isNullable ? validityAfter(field.codec, field.offset) : undefined;
  const predicate = withoutNulls(predicateOf(core, options), { validity });
  const operand = { ...field, isNullable: false };
  const keys = [{ name: 'value', codec: field.codec, isNullable: false, operand }];
  const ordering = { orderBy: undefined, descending: false, limit: 0 };
  const grouping = { keys, aggregates: [], codec: rowCodecOf(keys), ...ordering };
  return (await ask('countDistinct', core, options, predicate, grouping)).count;
}

function ask<T>(
  name: string,
  core: ArrayCore<T>,
  options: Range & Cancel,
  predicate: Predicate,
  grouping: Grouping,
): Promise<Groups> {
  const subject = { core, span: core.spanOf(options), predicate };
  return runQuery(core, checkSignal(options.signal), (call) =>
    findGroups(name, call, subject, grouping),
  );
}
