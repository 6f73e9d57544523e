import { describeCodec } from '../../index';
import { inspectFile } from '../../io/inspect';
import { defineCommand, UsageError } from '../command';
import { formatBytes, table } from '../format';

export const info = defineCommand({
  name: 'info',
  summary: "Show a file's rows, its codec and the VRAM that it needs",
  operands: { usage: 'FILE', max: 1 },
  options: {},
  async run({ operands: [path], output }) {
    if (path === undefined) throw new UsageError('Name a file; see `vma info --help`');
    const { loader, arrays } = await inspectFile(path);
    const results = arrays.map((array) => {
      if ('refusal' in array) return array;
      const { name, rows, codec } = array;
      const bytes = { elementBytes: codec.size, vramBytes: rows * codec.size };
      return { name, rows, codec: describeCodec(codec), ...bytes };
    });

    const sections = results.map((result) => {
      const title = result.name === undefined ? [] : [['Name', JSON.stringify(result.name)]];
      if ('refusal' in result) return table([...title, ['Refused', result.refusal]]);
      return table([
        ...title,
        ['Loader', loader],
        ['Rows', result.rows.toLocaleString('en-US')],
        ['Codec', result.codec],
        ['VRAM', `${formatBytes(result.vramBytes)}, at ${result.elementBytes} B a row`],
      ]);
    });
    output.text(sections.join('\n\n'));
    output.data({ loader, arrays: results });
    return results.some((result) => !('refusal' in result));
  },
});
