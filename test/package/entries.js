// The package's entries of code, as package.json lists them.
const { exports: entries, name } = require('../../package.json');

/** Each has the `specifier` that users import, and its `file` from the package's top. */
const ENTRIES = Object.entries(entries)
  .filter(([, target]) => target.default)
  .map(([path, target]) => ({ specifier: name + path.slice(1), file: target.default }));

module.exports = { ENTRIES };
