// Writes that take effect only where a row is still as it was found.

/** The bits of a key's step. `Exchange` in native/table/contents.h has the same. */
export const SETS = 1;
export const COMPARES = 2;
export const EXPECTS_ROW = 4;
/** The key is only compared. Without this or `SETS`, its row is removed. */
export const KEEPS = 8;
/** A row that is expected may have any bytes. */
export const ANY_ROW = 16;
