// Prints the longest that one library call holds the event loop. Arguments: the function, and its options as JSON.
// A turn is measured in this thread's processor time, which other programs on a busy machine do not add to.
import { readFileSync } from 'node:fs';

const library = await import(new URL('../../dist/lib/library/index.js', import.meta.url).href);
const [call = '', options = '{}'] = process.argv.slice(2);

/** The kernel updates the count at each tick of its scheduler, so it is good to a few milliseconds. */
const threadMs = () => Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8'), 10) / 1e6;

let longest = 0;
let last = threadMs();
function noteTurn(): void {
  const now = threadMs();
  longest = Math.max(longest, now - last);
  last = now;
}

const timer = setInterval(noteTurn, 1);
const result = await library[call](JSON.parse(options));
noteTurn();
clearInterval(timer);
if (result.ok === false || result.problems?.length > 0) throw new Error(JSON.stringify(result).slice(0, 400));
console.log(longest);
