import type { Codec } from 'virtual-multi-array';

export const date: Codec<Date> = {
  size: 8,
  alignment: 8,
  decode: (view, at) => new Date(view.getFloat64(at, true)),
  encode: (view, at, value) => view.setFloat64(at, value.getTime(), true),
};
