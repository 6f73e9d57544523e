export type { ErrorCode } from './errors';
