// The part of Python's literal syntax in which .npy headers are written.
import { MAX_NESTING } from '../../codec/codec';
import { describe } from '../../errors';
import { malformed } from '../refusals';

/** A list is an array, a dict is a Map, and None is null. */
export type Literal = string | number | boolean | null | Literal[] | Tuple | Map<Literal, Literal>;

export class Tuple {
  constructor(readonly items: readonly Literal[]) {}
}

/** A struct takes a list and a tuple for each level, and the header a few levels more. */
const MAX_DEPTH = 2 * MAX_NESTING + 8;

const SPACE = /\s*/y;
/** Python 2 wrote `3L` and `u'name'`. */
const INTEGER = /-?\d+L?/y;
const OPENING_QUOTE = /u?['"]/y;
const WORD = /True|False|None/y;
const ESCAPE = /\\(?:x\p{AHex}{2}|u\p{AHex}{4}|U\p{AHex}{8}|[0-7]{1,3}|[^xuUN])/uy;
const WORDS: Record<string, Literal> = { True: true, False: false, None: null };
const ESCAPED = new Map(
  Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', '\n': '' }),
);

export function parseLiteral(text: string): Literal {
  return new Parser(text).whole();
}

/** A Python string literal. Only what must be is escaped. */
export function quote(text: string): string {
  const escaped = text.replace(/['\\\p{Control}\p{Surrogate}\u2028\u2029]/gu, (char) => {
    if (char === "'" || char === '\\') return `\\${char}`;
    return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
  return `'${escaped}'`;
}

class Parser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): Literal {
    const value = this.#value(0);
    this.#match(SPACE);
    if (this.#at < this.#text.length) throw this.#expected('the end');
    return value;
  }

  #value(depth: number): Literal {
    if (depth > MAX_DEPTH) throw malformed('the header nests too deep');
    const item = (): Literal => this.#value(depth + 1);
    if (this.#take('[')) return this.#sequence(']', item).items;
    if (this.#take('(')) {
      const { items, hasComma } = this.#sequence(')', item);
      return items.length === 1 && !hasComma ? items[0] : new Tuple(items);
    }
    if (this.#take('{')) {
      const entry = (): [Literal, Literal] => {
        const key = item();
        if (!this.#take(':')) throw this.#expected("':'");
        return [key, item()];
      };
      return new Map(this.#sequence('}', entry).items);
    }
    const opening = this.#match(OPENING_QUOTE);
    if (opening) return this.#string(opening.slice(-1));
    const integer = this.#match(INTEGER);
    if (integer) return Number.parseInt(integer, 10);
    const word = this.#match(WORD);
    if (word) return WORDS[word];
    throw this.#expected('a value');
  }

  #sequence<Item>(closing: string, item: () => Item): { items: Item[]; hasComma: boolean } {
    const items: Item[] = [];
    let hasComma = false;
    while (!this.#take(closing)) {
      if (items.length > 0 && !hasComma) throw this.#expected(`',' or '${closing}'`);
      items.push(item());
      hasComma = this.#take(',');
    }
    return { items, hasComma };
  }

  #string(closing: string): string {
    let result = '';
    for (let char; (char = this.#text[this.#at]) !== closing;) {
      if (char === undefined) throw this.#expected('a closing quote');
      result += char === '\\' ? this.#escape() : this.#text[this.#at++];
    }
    this.#at++;
    return result;
  }

  #escape(): string {
    const body = this.#match(ESCAPE)?.slice(1);
    if (body === undefined) throw this.#expected('an escape sequence');
    if (/^[xuU0-7]/.test(body)) {
      const isOctal = /^\d/.test(body);
      const code = isOctal ? Number.parseInt(body, 8) : Number.parseInt(body.slice(1), 16);
      if (code > 0x10ffff) throw this.#expected('a code point up to U+10FFFF');
      return String.fromCodePoint(code);
    }
    return ESCAPED.get(body) ?? (`'"\\`.includes(body) ? body : `\\${body}`);
  }

  /** Skips white space, and then `char` if it is next. */
  #take(char: string): boolean {
    this.#match(SPACE);
    if (this.#text[this.#at] !== char) return false;
    this.#at++;
    return true;
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #expected(what: string): Error {
    const found = describe(this.#text.slice(this.#at, this.#at + 20));
    return malformed(`the header has ${found} at character ${this.#at}, where ${what} belongs`);
  }
}
