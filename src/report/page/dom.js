// Builds elements. Strings only ever become text nodes, never markup.

/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is not a ${type.name}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @type {(tag: string, attributes: Record<string, string>, ...children: Node[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @type {<T extends ElementCSSInlineStyle>(target: T, tint: Tint) => T} */
export function tinted(target, tint) {
  target.style.setProperty("--tint", `var(--${tint})`);
  return target;
}

/** @type {(target: HTMLElement, variable: "--at" | "--share", share: number) => HTMLElement} */
export function placed(target, variable, share) {
  target.style.setProperty(variable, `${100 * Math.min(share || 0, 1)}%`);
  return target;
}

/** @param {number} share */
export const meter = (share) => placed(element("span", "meter"), "--share", share);

/** @param {string} id The user's text, kept from reordering what is written around it. */
export const userText = (id) => Object.assign(element("bdi", "", id), { title: id });

/** @type {(label: Child, act: () => void) => HTMLElement} A shortcut for the pointer. */
export function link(label, act) {
  const button = Object.assign(element("button", "link", label), { type: "button", tabIndex: -1 });
  button.addEventListener("click", act);
  return button;
}

/** @param {Record<string, Child | false | null | undefined>} entries Falsy ones are left out. */
export const terms = (entries) =>
  Object.entries(entries).flatMap(([term, value]) =>
    value ? [element("div", "", element("dt", "", term), element("dd", "", value))] : [],
  );

/** @param {Parameters<typeof terms>[0]} entries */
export const facts = (entries) => element("dl", "facts", ...terms(entries));

/** @type {(headings: string[], rows: Child[][]) => HTMLTableElement} */
export function table(headings, rows) {
  const head = element("tr", "", ...headings.map((heading) => element("th", "", heading)));
  const body = rows.map((row) => element("tr", "", ...row.map((cell) => element("td", "", cell))));
  return element("table", "", element("thead", "", head), element("tbody", "", ...body));
}
