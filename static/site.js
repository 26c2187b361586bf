// Keys and completion. Every page works without them.
"use strict";

const box = /** @type {HTMLInputElement} */ (document.getElementById("q"));
const completions = /** @type {HTMLDataListElement} */ (document.getElementById("completions"));

/**
 * Focuses the first link of the next or the previous item, so that Enter follows it.
 * @param {number} step
 */
function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const current = items.findIndex((item) => item.contains(document.activeElement));
  const firstInView = items.findIndex((item) => item.getBoundingClientRect().bottom > 0);
  const next = items[current < 0 ? firstInView : current + step];
  next?.querySelector("a")?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches("input, select, textarea")) {
    if (event.key === "Escape") {
      event.preventDefault();
      target.blur();
    }
  } else if (event.key === "/") {
    event.preventDefault();
    box.focus();
    box.select();
  } else if (event.key === "j" || event.key === "k") {
    move(event.key === "j" ? 1 : -1);
  }
});

/** Offers ways to finish the last term in the search box. */
async function complete() {
  const typed = box.value;
  const term = /[^\s(-][^\s(]*$/.exec(typed)?.[0] ?? "";
  const response = await fetch(`/api/v1/complete?${new URLSearchParams({ term })}`);
  /** @type {string[]} */
  const endings = response.ok ? await response.json() : [];
  if (box.value === typed) {
    const start = typed.slice(0, typed.length - term.length);
    completions.replaceChildren(...endings.map((ending) => new Option("", start + ending)));
  }
}

let pause = 0;
box.addEventListener("input", () => {
  window.clearTimeout(pause);
  pause = window.setTimeout(complete, 120);
});
