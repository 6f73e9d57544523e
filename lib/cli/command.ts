// What a command of `vma` is: its options are declared once, for both the parser and the help.
import { parseArgs } from 'node:util';
import { messageOf, table } from './format';
import { Output } from './output';

/** The command line is wrong; nothing was tried. The exit code is 2. */
export class UsageError extends Error {}

export interface Command {
  readonly name: string;
  readonly summary: string;
  help(): string;
  /** Resolves to whether the command succeeded. */
  run(args: string[]): Promise<boolean>;
}

/** An option with a `value` (its placeholder in the help) takes a string; any other is a flag. */
type Options = Record<string, { help: string; value?: string }>;

type Values<O extends Options> = {
  [K in keyof O]?: O[K] extends { value: string } ? string : boolean;
};

interface Definition<O extends Options> {
  name: string;
  summary: string;
  /** The operands as the help shows them, and how many there may be. */
  operands?: { usage: string; max: number };
  options: O;
  run(input: { values: Values<O>; operands: string[]; output: Output }): boolean | Promise<boolean>;
}

const COMMON_OPTIONS: Options = {
  json: { help: 'Print the result as JSON' },
  help: { help: 'Show this help' },
};

export function defineCommand<O extends Options>(definition: Definition<O>): Command {
  const { name, summary, operands } = definition;
  const options = { ...definition.options, ...COMMON_OPTIONS };

  function help(): string {
    const rows = Object.entries(options).map(([key, option]) => [
      `--${key} ${option.value ?? ''}`,
      option.help,
    ]);
    const usage = ['vma', name, '[options]', operands?.usage].filter(Boolean).join(' ');
    return `Usage: ${usage}\n\n${summary}.\n\n${table(rows, '  ')}`;
  }

  async function run(args: string[]): Promise<boolean> {
    const { values, positionals } = parse(name, args, options);
    if (values.help) {
      console.log(help());
      return true;
    }
    const surplus = positionals.at(operands?.max ?? 0);
    if (surplus !== undefined) {
      throw new UsageError(`Unexpected argument '${surplus}'; see \`vma ${name} --help\``);
    }
    const output = new Output(values.json === true);
    try {
      return await definition.run({ values: values as Values<O>, operands: positionals, output });
    } finally {
      output.endProgress();
    }
  }

  return { name, summary, help, run };
}

function parse(
  command: string,
  args: string[],
  options: Options,
): { values: Record<string, unknown>; positionals: string[] } {
  const config = Object.entries(options).map(([key, { value }]) => {
    const type = value === undefined ? 'boolean' : 'string';
    return [key, key === 'help' ? ({ type, short: 'h' } as const) : ({ type } as const)] as const;
  });
  try {
    return parseArgs({ args, options: Object.fromEntries(config), allowPositionals: true });
  } catch (error) {
    const [problem] = messageOf(error).split(/\.\s/);
    throw new UsageError(`${problem}; see \`vma ${command} --help\``, { cause: error });
  }
}
