// Reading and writing structs: by generated code where that is allowed, else by these loops.
import type { Codec } from '../codec';
import type { Member, Storer, Writer } from '../definition';
import { zeroBytes } from '../memory';
import { stepTo, within, wrongType } from '../misfit';
import { throughScratch, writerFrom, writerOf } from '../store';
import { canGenerate, generateDecoder, generateStorer, paddingOf } from './generate';

type Fields = Record<string, unknown>;

export interface StructAccess {
  decode: Codec<unknown>['decode'];
  write: Writer<unknown>;
  store: Storer<unknown>;
}

export function structAccess(members: readonly Member[], size: number): StructAccess {
  const loopWrite = loopWriter(members, size);
  const loopStore = throughScratch(size, loopWrite);
  if (!canGenerate(members)) {
    return { decode: loopDecoder(members), write: loopWrite, store: loopStore };
  }
  const { store, isWhole } = generateStorer(members, size, loopStore);
  const write = writerFrom(store);
  return {
    decode: generateDecoder(members),
    write,
    store: isWhole ? store : throughScratch(size, write),
  };
}

function loopDecoder(members: readonly Member[]): StructAccess['decode'] {
  // A copy of this has every field as its own, so that assigning to `__proto__` sets a field too.
  const blank: Fields = Object.fromEntries(members.map(({ name }) => [name, undefined]));
  return (view, start) => {
    const value = { ...blank };
    for (const { name, offset, codec } of members) value[name] = codec.decode(view, start + offset);
    return value;
  };
}

function loopWriter(members: readonly Member[], size: number): Writer<unknown> {
  const fields = members.map((member) => ({ ...member, write: writerOf(member.codec) }));
  const padding = paddingOf(members, size);
  return (view, start, value) => {
    if (typeof value !== 'object' || value === null) throw wrongType('an object', value);
    for (const { name, offset, write } of fields) {
      const field = (value as Fields)[name];
      try {
        write(view, start + offset, field);
      } catch (error) {
        throw within(error, stepTo(name));
      }
    }
    for (const gap of padding) zeroBytes(view, start + gap.offset, gap.size);
  };
}
