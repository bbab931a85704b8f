export { clearMemos, memoize } from '../support/memo.ts';
