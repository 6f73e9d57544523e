// The error of a write ends by saying whether it has landed.
import { codedError } from '../../errors';
import { codeOf } from '../errors';
import type { Link } from './link';

const VERDICTS = {
  no: '. The write has not landed',
  maybe: '. The write may have landed, or may yet',
  partly: '. Part of the write may have landed, or may yet',
};

export function inDoubt(error: Error): Error {
  return withVerdict(error, VERDICTS.maybe);
}

export function notWritten(error: Error): Error {
  return withVerdict(error, VERDICTS.no);
}

export function partlyWritten(error: Error): Error {
  return withVerdict(error, VERDICTS.partly);
}

export function pastCapacity({ title }: Link): Error {
  const message = `The new rows would take ${title} past its capacity`;
  return codedError('ERR_VMA_OUT_OF_MEMORY', message + VERDICTS.no);
}

/** Waits for all parts of a call, so that its error tells the truth about the whole. */
export async function sumOfParts(parts: Promise<number>[]): Promise<number> {
  if (parts.length === 1) return parts[0];
  let sum = 0;
  const errors: Error[] = [];
  for (const part of await Promise.allSettled(parts)) {
    if (part.status === 'fulfilled') sum += part.value;
    else errors.push(part.reason);
  }
  if (errors.length === 0) return sum;
  const error = errors.find((it) => codeOf(it) === 'ERR_VMA_UNAVAILABLE') ?? errors[0];
  const unwritten = errors.filter(({ message }) => message.endsWith(VERDICTS.no));
  throw unwritten.length === parts.length ? error : partlyWritten(error);
}

function withVerdict(error: Error, verdict: string): Error {
  const problem = Object.values(VERDICTS).reduce((text, it) => text.replace(it, ''), error.message);
  const copy = new (error.constructor as ErrorConstructor)(problem + verdict, {
    cause: error.cause,
  });
  return Object.assign(copy, { code: codeOf(error) });
}
