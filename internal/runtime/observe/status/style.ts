export const STYLE = `
:root { color-scheme: light dark; --page: #f6f5f1; --card: #fff; --line: #d9d6cc; --text: #23221f; --faint: #6b685f; --good: #1d7a46; --warn: #946000; --bad: #b8321f; --chart: #3b6fb6; }
@media (prefers-color-scheme: dark) {
  :root { --page: #171715; --card: #22221f; --line: #403e38; --text: #eceae3; --faint: #a3a095; --good: #5fc48a; --warn: #e8b34b; --bad: #f08a78; --chart: #7ba7e6; }
}
body { margin: 0 auto; padding: 0 1.25rem 1.5rem; max-width: 75rem; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
header { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 1rem; padding: .75rem 0; border-bottom: 1px solid var(--line); background: var(--page); }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 0 0 .25rem; font-size: 1.1rem; }
h2 .verdict { margin-left: .75rem; font-size: .9rem; white-space: nowrap; }
h3, h4 { margin: 0; color: var(--faint); font-size: .75rem; letter-spacing: .08em; text-transform: uppercase; }
h4 { margin-top: .5rem; letter-spacing: 0; text-transform: none; }
#verdict { font-size: 1.1rem; font-weight: 600; }
#about { margin-left: auto; color: var(--faint); }
section { margin-top: 1.25rem; }
section:empty, code:empty { display: none; }
.flow { display: flex; align-items: flex-start; gap: 2.25rem; }
.stage { position: relative; flex: 1; min-width: 0; }
.stage + .stage::before { content: "→"; position: absolute; top: 2rem; left: -1.75rem; color: var(--faint); font-size: 1.4rem; }
.card { --state: var(--faint); margin-top: .5rem; padding: .6rem .75rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); }
.working, .healthy { --state: var(--good); }
.degraded { --state: var(--warn); }
.failing, .stopped, .verdict.stale { --state: var(--bad); }
.card.working, .card.degraded, .card.failing, .card.stopped { border-left: 4px solid var(--state); }
.verdict, .state, .kind { color: var(--state); }
.row { display: flex; justify-content: space-between; gap: 1rem; }
.row > :first-child, .target, small, summary { color: var(--faint); }
.row > :last-child { flex: none; text-align: right; }
.row b { color: var(--text); }
.row.bad > * { color: var(--warn); }
.feeds small { display: block; }
code { display: block; margin-top: .35rem; padding: .3rem .5rem; border-radius: 4px; background: var(--page); user-select: all; }
svg { display: block; width: 100%; height: 9rem; border-bottom: 1px solid var(--line); }
polygon { fill: var(--chart); fill-opacity: .25; stroke: var(--chart); vector-effect: non-scaling-stroke; }
.stale main { filter: grayscale(1); opacity: .5; }
.stale .state, .stale #about, .stale h2 .verdict { visibility: hidden; }
@media (max-width: 50rem) {
  .flow { flex-direction: column; align-items: stretch; gap: 1.75rem; }
  .stage + .stage::before { content: "↓"; top: -1.6rem; left: 50%; }
}`;
