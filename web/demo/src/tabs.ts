import { find } from "./dom.js";

/** Wires up a tab list, keeps its choice in the address, and gives a function that shows a panel by id. */
export function mountTabs(list: HTMLElement): (id: string) => void {
  const tabs = [...list.querySelectorAll<HTMLElement>("[role=tab]")];
  const ids = tabs.map((tab) => tab.getAttribute("aria-controls") ?? "");

  function show(id: string) {
    if (!ids.includes(id)) return;
    tabs.forEach((tab, at) => {
      const selected = ids[at] === id;
      tab.setAttribute("aria-selected", String(selected));
      tab.tabIndex = selected ? 0 : -1;
      find(document, `#${ids[at]}`).hidden = !selected;
    });
  }

  function choose(at: number) {
    show(ids[at] ?? "");
    tabs[at]?.focus();
    history.replaceState(null, "", `#${ids[at]}`);
  }

  tabs.forEach((tab, at) => {
    const moves: Record<string, number> = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 };
    tab.addEventListener("click", () => choose(at));
    tab.addEventListener("keydown", (event) => {
      const target = moves[event.key];
      if (target === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose((target + tabs.length) % tabs.length);
    });
  });

  show(ids[0] ?? "");
  show(location.hash.slice(1));
  addEventListener("hashchange", () => show(location.hash.slice(1)));
  return show;
}
