// How far a file may differ from the codec, and the refusals where it differs more.
import { describeTime } from '../../codec/describe/describe';
import type { TimeType } from '../../codec/shape';
import { malformed } from '../refusals';
import type { Defaults, Filler } from './defaults';

export interface Rules {
  readonly cast: boolean;
  readonly defaults: Defaults | undefined;
  /** The fields are those of an array's items, which have no defaults of their own. */
  readonly isInArray?: boolean;
}

/** What fills the field at `path`, which the data lacks. */
export function requireDefault(
  { defaults, isInArray }: Rules,
  path: string,
  place: string,
): Filler {
  const fill = defaults?.fillerFor(path);
  if (fill) return fill;
  const cure = isInArray ? 'leave it out of the codec' : 'give it a value in `defaults`';
  throw malformed(`${place} is in the codec, but not in the data: ${cure}`);
}

export function typeMismatch(
  place: string,
  types: { found: string; wanted: string; areNumbers: boolean },
): Error {
  const cure = types.areNumbers ? 'convert it with `cast: true`' : 'change the codec';
  return malformed(
    `${place} is ${types.found} in the data, but ${types.wanted} in the codec: ${cure}`,
  );
}

/** A codec that remembers what it counts takes no other unit, which would be saved as its own. */
export function checkUnit(
  place: string,
  unit: string | undefined,
  wanted: TimeType | undefined,
): void {
  if (unit === undefined || wanted === undefined || unit === wanted.unit) return;
  const cause = `${place} counts in ${unit}, but is ${describeTime(wanted)} in the codec`;
  throw malformed(`${cause}: convert the file, or use a plain integer`);
}
