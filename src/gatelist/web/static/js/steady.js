// Keeps a click from landing on something that has only just come under the pointer.

import { fill, h } from "./dom.js";

const SETTLING_MS = 1000;
const guards = new Set();

/** Holds the buttons while they are new or have just moved. `hold(true)` holds them longer. */
export function guard(buttons) {
  let [held, timer] = [false, null];
  const apply = () => buttons.forEach((button) => (button.disabled = held || timer !== null));
  const self = {
    hold(next) {
      held = next;
      apply();
    },
    restart() {
      clearTimeout(timer);
      timer = setTimeout(() => ((timer = null), apply()), SETTLING_MS);
      apply();
    },
    release: () => guards.delete(self),
  };
  // The second click of a double click was aimed at what stood here before.
  const once = (event) => event.detail > 1 && event.stopImmediatePropagation();
  for (const button of buttons) button.addEventListener("click", once, { capture: true });
  guards.add(self);
  self.restart();
  return self;
}

/** Call this when the page's content has shifted. */
export const shifted = () => guards.forEach((each) => each.restart());

/** A button that floats over a scrolling list while a waiting ask is out of its view. */
export function askPointer(scroller) {
  const unseen = new Set();
  const button = h("button.primary", { hidden: "", onclick });
  const observer = new IntersectionObserver(
    (changes) => {
      for (const { target, isIntersecting } of changes) {
        if (isIntersecting || target.matches(".settled")) unseen.delete(target);
        else unseen.add(target);
      }
      render();
    },
    // One whose edge barely shows is not noticed either.
    { root: scroller, rootMargin: "-40px 0px" },
  );

  function render() {
    button.hidden = !unseen.size;
    fill(button, unseen.size === 1 ? "1 ask waits" : `${unseen.size} asks wait`, " out of view");
  }

  function onclick() {
    [...unseen][0].scrollIntoView({ block: "start" });
    shifted();
  }

  function forget(card) {
    observer.unobserve(card);
    unseen.delete(card);
    render();
  }

  const follow = (card) => observer.observe(card);
  return { element: h("div.floating.below", button), follow, forget };
}
