// Before version 24, Node defines these symbols only in its main realm, and not in a `vm` context
// such as a test runner's. Without them `using` throws, and a method named by one gets the key
// "undefined". Every entry of the package imports this file early. The values are Node's own.
const symbols: { dispose?: symbol; asyncDispose?: symbol } = Symbol;

symbols.dispose ??= Symbol.for('nodejs.dispose');
symbols.asyncDispose ??= Symbol.for('nodejs.asyncDispose');
