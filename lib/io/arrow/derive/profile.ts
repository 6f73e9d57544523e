// A codec is derived in one pass over the data. Each column has a Profile, which notes what the
// column's type doesn't say: whether it has nulls, and how long its values are.
import type { Codec } from '../../../codec/codec';
import { unsupported } from '../../refusals';
import type { Rows } from '../read/buffers';
import type { Nulls } from '../read/nulls';
import { columnAt } from '../types';

export interface Profile {
  /** Whether the codec depends on the values, nulls aside. */
  readonly needsValues: boolean;
  /** Takes the next rows. Their `skip` has the nulls. */
  add(rows: Rows): void;
  /** Whether `add` has met a null that `skip` didn't show, as in a dictionary. */
  hasHiddenNulls?(): boolean;
  /** `standIn` replaces the column's nulls, where it has any. `keepsNulls` says that nothing does. */
  codec(standIn: unknown, keepsNulls: boolean): Codec<unknown>;
}

/** The values of one column of text, nulls not counted. */
export interface TextSizes {
  readonly path: string;
  longest: number;
  total: number;
  count: number;
}

export interface Derivation {
  readonly nulls: Nulls;
  readonly keepsTimes: boolean;
  readonly makesEnums: boolean;
  /** The profiles of `utf8` fields enter themselves here. */
  readonly texts: TextSizes[];
}

export function noCodecFor(path: string, fault: string, cure = ''): Error {
  const advice = `${cure && `${cure}, or `}leave it out with \`columns\``;
  return unsupported(`${columnAt(path)} ${fault}, which no codec holds: ${advice}`);
}
