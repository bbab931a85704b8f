export const STYLE = `
:root {
  color-scheme: light dark;
  --text: #1c2128; --soft: #59636e; --page: #fff; --well: #f4f6f8; --line: #dde2e7; --link: #0a5bc4;
  --warn: #7d4e00; --warn-well: #fff4d1; --bad: #b3202c; --bad-well: #ffebe9; --good: #14682f; --good-well: #e0f8e6;
}
@media (prefers-color-scheme: dark) {
  :root {
    --text: #e4e9ef; --soft: #98a3b0; --page: #11151a; --well: #1a2028; --line: #2c343e; --link: #72b1ff;
    --warn: #eac55f; --warn-well: #342a10; --bad: #ff9189; --bad-well: #3a1a1d; --good: #6fdd8b; --good-well: #13301d;
  }
}
* { box-sizing: border-box }
body { max-width: 68rem; margin: 0 auto; padding: 0 1.25rem 4rem; font: 15px/1.55 system-ui, sans-serif; color: var(--text); background: var(--page); overflow-wrap: anywhere }
header { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; justify-content: space-between; min-height: 3.75rem; padding: .6rem 0; border-bottom: 1px solid var(--line); color: var(--soft) }
header nav a:first-child { font-weight: 700; color: var(--text) }
h1 { margin: 1.5rem 0 .25rem; font-size: 1.6rem; line-height: 1.25 }
h2 { margin: 2rem 0 .5rem; font-size: 1.15rem }
p { margin: .4rem 0 }
a[href] { color: var(--link); text-decoration: none }
a[href]:hover { text-decoration: underline }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px }
code, pre, .lines { font: 13px/1.6 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; tab-size: 4 }
mark { padding: 0 .2em; border: 1px solid; border-radius: 3px; font: 11px ui-monospace, monospace; color: var(--bad); background: var(--bad-well) }
img { max-width: 100% }
input, select, button { max-width: 100%; padding: .35rem .7rem; border: 1px solid var(--line); border-radius: 6px; font: inherit; color: inherit; background: var(--page) }
button { cursor: pointer; background: var(--well); white-space: nowrap }
#search, .filter { width: 100%; margin: .5rem 0; padding: .55rem .75rem }
summary { cursor: pointer; font-weight: 600 }
.soft, .figure, dt, .list th { color: var(--soft) }
.small { font-size: 13px }
.more { white-space: nowrap }
.brief { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 3; overflow: hidden }
.row, .actions { display: flex; gap: .5rem }
.actions { gap: 1rem }
.row select { min-width: 0 }
.name { font-weight: 600 }
.lead { max-width: 52rem; font-size: 16px }
.tag { padding: .1rem .5rem; border-radius: 1rem; font: 500 12px/1.5 system-ui, sans-serif; white-space: nowrap; vertical-align: .1em; color: var(--soft); background: var(--well) }
.tag.warn { color: var(--warn); background: var(--warn-well) }
.tag.good { color: var(--good); background: var(--good-well) }
.tag.bad { color: var(--bad); background: var(--bad-well) }
.notice { margin: .75rem 0; padding: .6rem .9rem; border-left: 3px solid var(--warn); border-radius: 4px; background: var(--warn-well) }
td .notice { margin: 0 }
.bar { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin: 1rem 0 }
.bar [aria-current] { font-weight: 650 }
dl { display: grid; grid-template-columns: fit-content(11rem) minmax(0, 1fr); gap: .3rem 1.5rem; margin: 1rem 0; align-items: baseline }
dd { margin: 0 }
dd dl, dd ul { margin: 0 }
dd ul { padding-left: 1.1rem }

.list { width: 100%; border-collapse: collapse }
.list th, .list td { padding: .6rem 1rem .6rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline }
.list th { font-size: 13px; font-weight: 600; white-space: nowrap }
.list .key { width: 15rem }
.list .digest { width: 9rem }
.list .half { width: 38% }
.list .figure { width: 1%; padding: .6rem 0 .6rem 1rem; font-size: 13px; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.none { display: none; padding: 1rem 0 }
.list:not(:has(tbody tr:not([hidden]))) + .none { display: block }

.box { margin: 1rem 0; border: 1px solid var(--line); border-radius: 8px; overflow: hidden }
.box > summary, .box > .bar { margin: 0; padding: .55rem 1rem; background: var(--well); outline-offset: -2px }
.box > .bar > :first-child { margin-right: auto }
.inside { padding: .75rem 1rem }
.command { display: flex; gap: .5rem; align-items: start; margin: .3rem 0 .9rem }
.command pre { flex: 1; margin: 0; padding: .45rem .75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap }
.frontmatter { margin: 0; padding: 1rem 2rem; border-bottom: 1px solid var(--line); font-size: 14px }
.frontmatter > * { margin: 0 }
.frontmatter :is(dd, pre) { white-space: pre-wrap }

.prose { padding: 1rem 2rem 1.5rem }
.prose :is(p, ul, ol, pre, table, blockquote) { margin: .8rem 0 }
.prose li > :is(ul, ol) { margin: .2rem 0 }
.prose :is(ul, ol) { padding-left: 1.6rem }
.prose h1 { margin-top: 1rem; font-size: 1.4rem }
.prose h2 { padding-bottom: .25rem; border-bottom: 1px solid var(--line) }
.prose h3 { margin: 1.5rem 0 .5rem; font-size: 1rem }
.prose :not(pre) > code { padding: .1em .3em; border-radius: 4px; background: var(--well) }
.prose pre { padding: .75rem 1rem; border-radius: 6px; background: var(--well); white-space: pre-wrap }
.prose .language { display: block; font-size: 11px; color: var(--soft) }
.prose blockquote { padding-left: 1rem; border-left: 3px solid var(--line); color: var(--soft) }
.prose table { display: block; overflow-x: auto; border-collapse: collapse; overflow-wrap: normal }
.prose :is(th, td) { padding: .35rem .75rem; border: 1px solid var(--line); text-align: left }
.prose .right { text-align: right }
.prose .center { text-align: center }
.prose hr { border: 0; border-top: 1px solid var(--line) }
.unloaded { padding: .1rem .4rem; border: 1px dashed var(--soft); border-radius: 4px; font-size: 13px }

.lines { padding: .5rem 0; counter-reset: line }
.lines > div { position: relative; min-height: 1.6em; padding: 0 .75rem 0 4rem; white-space: pre-wrap }
.lines > div::before { position: absolute; left: 0; width: 3.1rem; text-align: right; color: var(--soft); counter-increment: line; content: counter(line) }
.lines > :target { background: var(--warn-well) }
.diff { padding: 0 }
.diff > div { padding-left: 1.6rem; text-indent: -1ch }
.diff > div::before { content: none }
.diff .added { background: var(--good-well) }
.diff .removed { background: var(--bad-well) }
.diff .hunk { color: var(--soft) }
.diff .file { padding-block: .4rem; border-block: 1px solid var(--line); font-weight: 700; background: var(--well) }

@media (max-width: 44rem) {
  body { padding-inline: 1rem }
  header form, header input { width: 100% }
  input, select { font-size: 16px }
  h1 { font-size: 1.35rem }
  .facts { column-gap: .75rem }
  .row, .command { flex-direction: column; align-items: start }
  .command pre { width: 100% }
  .frontmatter dl { display: block }
  .frontmatter dt { margin-top: .5rem; font-size: 13px }
  dd dl { padding-left: .75rem }
  .list, .list tbody { display: block }
  .list thead { display: none }
  .list tr:not([hidden]) { display: block; padding: .6rem 0; border-bottom: 1px solid var(--line) }
  .list td { display: block; padding: .1rem 0; border: 0 }
  .list td.figure { display: inline; padding: 0 .75rem 0 0 }
  .list tr.short:not([hidden]) { display: flex; gap: 1rem; justify-content: space-between; align-items: baseline }
  .list .short td.figure { width: auto; padding: 0 }
  .prose, .frontmatter { padding: .5rem .9rem }
  .lines:not(.diff) > div { padding-left: 3rem }
  .lines > div::before { width: 2.4rem }
}
`;
