import { checkChoice } from '../../checks';
import { invalidArgument } from '../../errors';
import { checkImport, type ImportOptions, type Progress } from '../options';
import type { ReadRules } from './read/columns';
import { type NullAs, Nulls } from './read/nulls';

export interface ArrowOptions<T> extends ImportOptions<T>, Progress {
  /** The columns that become fields, in this order. Default: those of `codec`, or else all. */
  columns?: readonly string[];
  /** What stands for a null. A column that has nulls and no value here becomes `nullable`. */
  nullAs?: NullAs;
  /** Without a `codec`, a dictionary of text becomes `enumOf` in place of `utf8`. */
  dictionaries?: 'enum';
  /** Without a `codec`, a date's or time's integer remembers its type, unit and zone for the savers. */
  times?: 'keep';
}

/** The options as they were at the call. */
export type Settings<T> = ArrowOptions<T> & { rules: ReadRules };

export function checkArrowOptions<T>(options: ArrowOptions<T> | undefined): Settings<T> {
  const given = checkImport(options, ['columns', 'nullAs', 'dictionaries', 'times']);
  const { columns = [], dictionaries, times } = given;
  if (!Array.isArray(columns) || !columns.every((name) => typeof name === 'string')) {
    throw invalidArgument('columns', 'a list of names', columns);
  }
  if (dictionaries !== undefined) checkChoice('dictionaries', dictionaries, ['enum']);
  if (times !== undefined) checkChoice('times', times, ['keep']);
  const rules = { ...given.rules, nulls: new Nulls(given.nullAs) };
  return { ...given, columns: given.columns?.slice(), rules };
}
