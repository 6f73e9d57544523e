// Runs before `npm publish` of the folder, which would carry this machine's addon and no other.
console.error('Run `npm run release`, and publish the tarball that it makes.');
process.exitCode = 1;
