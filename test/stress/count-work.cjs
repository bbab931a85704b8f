// Loaded with --require. At exit, writes what the process did to the file that WORK_REPORT names.
const childProcess = require('node:child_process');
const fs = require('node:fs');

const { writeFileSync } = fs;
const work = { fileCalls: 0, kilobytesRead: 0, processes: 0 };
let isCounting = true;

function watch(owner, name, note) {
  const original = owner[name];
  owner[name] = Object.assign((...args) => {
    const wasCounting = isCounting;
    // Node builds some of these functions out of the others.
    isCounting = false;
    try {
      const result = original(...args);
      if (wasCounting) note(result);
      return result;
    } finally {
      isCounting = wasCounting;
    }
  }, original);
}

for (const name of Object.keys(fs).filter((name) => name.endsWith('Sync'))) {
  watch(fs, name, (result) => {
    work.fileCalls++;
    if (name === 'readSync' || name === 'readFileSync') work.kilobytesRead += (result.length ?? result) / 1024;
  });
}
for (const name of ['spawn', 'spawnSync']) watch(childProcess, name, () => work.processes++);

// Heartbeats and polls depend on how busy the machine is, so what they do is not counted.
const { setInterval } = globalThis;
globalThis.setInterval = (tick, ms) => {
  const timer = { tick };
  watch(timer, 'tick', () => {});
  return setInterval(timer.tick, ms);
};

process.on('exit', () => writeFileSync(process.env.WORK_REPORT, JSON.stringify(work)));
