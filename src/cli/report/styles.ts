import { html } from './markup.js';

export const STYLES = html`<style>
:root { color-scheme: light dark; --page: #f7f7f5; --card: #fff; --ink: #1c2024; --soft: #5f6670; --line: #dfe1e4;
  --track: #eef0f2; --legal: #4a80d6; --bad: #c62a2f; --wash: #fff1f0; --caveat: #a86a00; }
@media (prefers-color-scheme: dark) { :root { --page: #111315; --card: #1a1d20; --ink: #eceef0; --soft: #a0a7b0;
  --line: #30353a; --track: #262a2e; --legal: #6ea8fe; --bad: #ff8589; --wash: #361a1c; --caveat: #e5b454; } }
body { margin: 0 auto; padding: clamp(14px, 3vw, 32px); max-width: 1080px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 2px 0 12px; font-size: clamp(20px, 4vw, 26px); line-height: 1.25; }
h2 { margin: 24px 0 8px; font-size: 17px; }
h3, h3 code { margin: 0; font-size: 14px; }
p, ol, ul { margin: 0; padding: 0; list-style: none; }
code { font: 13px ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace; font-weight: inherit; }
summary { padding: 3px 0; cursor: pointer; }
.note, small, thead th { color: var(--soft); font-size: 13px; font-weight: 400; }
.below { margin-top: 6px; }
.mode { display: inline-block; padding: 0 8px; border: 1px solid; border-radius: 10px; color: var(--caveat);
  font-size: 12px; font-weight: 400; }
.bad { color: var(--bad); }
.legal { color: var(--legal); }
.caveat { margin: 6px 0; padding: 2px 10px; border-left: 3px solid var(--caveat); }
table, section, .list { border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.list { margin-bottom: 12px; padding: 8px 12px; }

table { width: 100%; border-spacing: 0; }
th, td { padding: 8px 12px; text-align: left; vertical-align: baseline; }
tbody tr:first-child > * { padding-bottom: 2px; border-top: 1px solid var(--line); }
td[colspan] { padding-top: 0; }
td summary { color: var(--soft); }
.number { width: 1%; padding-left: 0; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }

.calls { margin: 2px 0 10px 4px; border-left: 2px solid var(--line); }
.calls li { display: grid; grid-template-columns: minmax(24px, auto) 1fr; gap: 10px; padding: 1px 6px; }
.calls li > :first-child { color: var(--soft); text-align: right; white-space: nowrap; }
.calls .aside { color: var(--soft); font-size: 13px; font-style: italic; }
.calls .marked { margin-left: -2px; border-left: 2px solid; background: var(--wash); color: var(--bad); }
.calls b { display: inline-block; }

.legend { display: flex; flex-wrap: wrap; gap: 0 16px; margin-bottom: 10px; }
.legend i { display: inline-block; width: 16px; height: 8px; margin-right: 6px; background: currentColor; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(330px, 100%), 1fr)); gap: 12px; margin-bottom: 12px; }
section { padding: 10px 12px; }
section.broken { border-color: var(--bad); }
section details, .untaken { margin-top: 6px; }
.bar { display: flex; height: 4px; background: var(--track); }
section > .bar { height: 8px; margin-top: 4px; }
.bar i { min-width: 2px; background: currentColor; }
.next { margin-top: 8px; }
.next li { display: grid; grid-template-columns: 1fr auto; gap: 0 8px; margin-top: 3px; font-variant-numeric: tabular-nums; }
.next .bar { grid-column: 1 / -1; height: 3px; margin-left: 16px; background: none; }
</style>`;
