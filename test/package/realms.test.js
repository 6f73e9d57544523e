const { runNode, temporaryFolder } = require('../support/helpers');

const pathOf = temporaryFolder();

test('the package works in a vm context, with objects from outside it', async () => {
  const args = [require.resolve('./in-context'), pathOf()];
  const { stdout, stderr } = await runNode(args, { env: { VMA_DEVICE: 'host' } });
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    sum: 6,
    npy: [1, 2, 3],
    arrow: [1, 2, 3],
    streamed: 12,
    aborted: 'stop',
    strayKeys: 0,
    disposed: 'ERR_VMA_CLOSED',
  });
});
