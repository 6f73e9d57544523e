import type { ErrorCode } from '../errors';

/** `ERR_VMA_UNAVAILABLE`: a shard or its log didn't answer in time. */
export type RemoteErrorCode = ErrorCode | 'ERR_VMA_UNAVAILABLE';

export function unavailable(message: string, cause?: unknown): Error {
  const error = new Error(message, cause === undefined ? {} : { cause });
  return Object.assign(error, { code: 'ERR_VMA_UNAVAILABLE' });
}

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

export function reasonOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}
