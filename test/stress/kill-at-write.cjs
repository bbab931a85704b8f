// Preloaded into the command. Counts its changes to the file system, and sends it SIGKILL just before number $KILL_AT.
const fs = require('node:fs');

let writes = 0;
for (const name of [
  'chmod',
  'fchmod',
  'link',
  'mkdir',
  'mkdtemp',
  'rename',
  'rmdir',
  'symlink',
  'unlink',
  'writeFile',
]) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...args) => {
    if (++writes !== Number(process.env.KILL_AT)) return original(...args);
    // In the middle of a write, where it is one.
    if (name === 'writeFile') original(args[0], args[1].slice(0, args[1].length >> 1), args[2]);
    process.kill(process.pid, 'SIGKILL');
  };
}
process.on('exit', () => fs.writeSync(2, `writes: ${writes}\n`));
