const { requirePeer } = require('../../dist/peers');
const { coded } = require('../support/helpers');

test('a missing peer is to be installed', () => {
  const load = () => require('no-such-peer');
  const error = coded('UNSUPPORTED', /\/entry needs the package peer: npm install peer$/);
  expect(() => requirePeer('peer', 'entry', load)).toThrow(error);
});

test('a broken peer is not called missing', () => {
  const load = () => JSON.parse('{');
  expect(() => requirePeer('peer', 'entry', load)).toThrow(coded('UNSUPPORTED', /fails to load$/));
});
