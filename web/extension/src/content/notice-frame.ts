// Every check puts the same transparent frame beside its field, whatever the verdict, and the page
// cannot see into it. Text in a closed shadow root would not do: `window.find` reads that.

const WIDTH = 300;
const HEIGHT = 60;
const GAP = 4;
/** Fields also move, hide, empty and go without any event to say so. */
const FOLLOW_MS = 250;

const FRAME_STYLE = `all: initial; position: fixed; z-index: 2147483647; color-scheme: light;
  width: min(${WIDTH}px, 100vw); height: ${HEIGHT}px; pointer-events: none;`;

const notices = new WeakMap<HTMLInputElement, AbortController>();

export function hideNotice(field: HTMLInputElement) {
  notices.get(field)?.abort();
}

/** Gives the function that shows the notice, unless the field has been edited by then. */
export function prepareNotice(field: HTMLInputElement): (ticket: string) => void {
  hideNotice(field);
  const life = new AbortController();
  notices.set(field, life);
  return (ticket) => {
    if (!life.signal.aborted) open(field, ticket, life);
  };
}

function open(field: HTMLInputElement, ticket: string, life: AbortController) {
  const frame = document.createElement("iframe");
  frame.src = `${chrome.runtime.getURL("notice.html")}#${ticket}`;
  frame.title = "Unasked password check";
  frame.tabIndex = -1;
  // Otherwise Chromium refuses the frame on a cross-origin isolated page.
  frame.setAttribute("credentialless", "");
  frame.style.cssText = FRAME_STYLE;
  // A popover is drawn above everything, modal dialogs included.
  frame.popover = "manual";
  // Not a custom element, which the page could define and so reach the shadow root.
  const host = document.createElement("div");
  host.style.cssText = "display: contents !important";
  host.attachShadow({ mode: "closed" }).append(frame);
  document.documentElement.append(host);
  frame.showPopover();

  const follow = () => (field.isConnected && field.value ? place(frame, field) : life.abort());
  const timer = setInterval(follow, FOLLOW_MS);
  const onKey = (event: KeyboardEvent) => event.key === "Escape" && life.abort();
  addEventListener("scroll", follow, { capture: true, passive: true });
  addEventListener("keydown", onKey, true);
  life.signal.addEventListener("abort", () => {
    clearInterval(timer);
    removeEventListener("scroll", follow, true);
    removeEventListener("keydown", onKey, true);
    host.remove();
  });
  follow();
}

/** To the right of the field where there is room, or else below it, or else above. */
function place(frame: HTMLElement, field: HTMLElement) {
  const box = field.getBoundingClientRect();
  const inView = box.width > 0 && box.bottom > 0 && box.top < innerHeight;
  let [left, top] = [box.right + GAP, box.top + (box.height - HEIGHT) / 2];
  if (left + WIDTH > innerWidth) {
    left = box.left;
    top = box.bottom + HEIGHT <= innerHeight ? box.bottom : box.top - HEIGHT;
  }
  frame.style.visibility = inView ? "visible" : "hidden";
  frame.style.left = `${Math.max(0, Math.min(left, innerWidth - WIDTH))}px`;
  frame.style.top = `${Math.max(0, Math.min(top, innerHeight - HEIGHT))}px`;
}
