export interface FieldHandlers {
  onEntered(field: HTMLInputElement): void;
  onEdited(field: HTMLInputElement): void;
}

/**
 * A page can raise trusted `input`, `change` and `submit` events by script, but not a key press, a
 * tap or `beforeinput`. Each of those pays for this many checks: an old password, a new one and its repeat.
 */
const CHECKS_PER_GESTURE = 3;

/**
 * Reports a password when its field changes or its form is submitted, and never on a keystroke.
 * It listens at the window and scans nothing, so forms that are added later need no more work.
 */
export function watchPasswordFields({ onEntered, onEdited }: FieldHandlers) {
  /** Remembered, since a "show password" button turns a field into plain text. */
  const passwordFields = new WeakSet<HTMLInputElement>();
  /** Reported since their last edit. Marking the field saves keeping its value. */
  const reported = new WeakSet<HTMLInputElement>();
  let allowance = 0;

  function isPasswordField(target: unknown): target is HTMLInputElement {
    if (!(target instanceof HTMLInputElement)) return false;
    if (target.type === "password") passwordFields.add(target);
    return passwordFields.has(target) || /\b(current|new)-password\b/.test(target.autocomplete);
  }

  function report(field: unknown) {
    if (!isPasswordField(field) || !field.value || reported.has(field) || allowance === 0) return;
    allowance -= 1;
    reported.add(field);
    onEntered(field);
  }

  function onCommit(event: Event) {
    if (!event.isTrusted) return;
    const [target] = event.composedPath();
    // Not `form.elements`, which a field named "elements" would hide.
    const fields =
      target instanceof HTMLFormElement ? Reflect.get(HTMLFormElement.prototype, "elements", target) : [target];
    for (const field of fields) report(field);
  }

  function listenForCommits(root: EventTarget) {
    root.addEventListener("change", onCommit, true);
    root.addEventListener("submit", onCommit, true);
  }

  /** `change` and `submit` stop at a shadow root. The events that lead up to them do not, and show the way in. */
  function onActivity(event: Event) {
    const path = event.composedPath();
    for (const node of path) {
      if (node instanceof ShadowRoot) listenForCommits(node);
    }
    const [target] = path;
    if (event.isTrusted && event.type !== "input") allowance = CHECKS_PER_GESTURE;
    if (isPasswordField(target) && event.type === "input") {
      reported.delete(target);
      onEdited(target);
    }
  }

  listenForCommits(window);
  for (const type of ["keydown", "pointerdown", "beforeinput", "input"]) addEventListener(type, onActivity, true);
}
