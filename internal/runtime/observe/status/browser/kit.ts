/// <reference lib="dom" />

export interface Kit {
  /** Text is only ever set as text. */
  element(this: void, tag: string, className: string, ...children: (Node | string)[]): HTMLElement;
  row(this: void, left: Node | string, right: Node | string, className?: string): HTMLElement;
  /** Makes `shown` like `wanted` by changing only what differs, so that a selection or an open list stays. */
  patch(this: void, shown: Node, wanted: Node): void;
  whole(this: void, count: number): string;
  bytes(this: void, count: number): string;
  time(this: void, seconds: number): string;
}

export function kit(): Kit {
  function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function patch(shown: Node, wanted: Node): void {
    if (shown.nodeName !== wanted.nodeName) return void shown.parentNode!.replaceChild(wanted, shown);
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    for (const { name, value } of (wanted as Element).attributes ?? []) (shown as Element).setAttribute(name, value);
    const children = [...wanted.childNodes];
    while (shown.childNodes.length > children.length) shown.lastChild!.remove();
    for (const [at, child] of children.entries()) {
      if (shown.childNodes[at]) patch(shown.childNodes[at], child);
      else shown.appendChild(child);
    }
  }

  function scaled(amount: number, units: Record<string, number>): string {
    const all = Object.entries(units);
    const [unit, size] = all.findLast(([, least]) => amount >= least) ?? all[0]!;
    return `${(Math.max(amount, 0) / size).toLocaleString('en', { maximumFractionDigits: size === 1 ? 0 : 1 })} ${unit}`;
  }

  return {
    element,
    row: (left, right, className = '') =>
      element('div', `row ${className}`, element('span', '', left), element('span', '', right)),
    patch,
    whole: (count) => Math.round(count).toLocaleString('en'),
    bytes: (count) => scaled(count, { B: 1, kB: 1e3, MB: 1e6, GB: 1e9 }),
    time: (seconds) => scaled(seconds, { s: 1, min: 60, h: 3600, days: 86_400 }),
  };
}
