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

// A log has no place in a URL, so several lines that are pasted into the box are posted instead.
box.addEventListener("paste", (event) => {
  const text = event.clipboardData?.getData("text").trim() ?? "";
  if (text.split("\n").length < 3 || text.startsWith("commit ")) return;
  event.preventDefault();
  const form = Object.assign(document.createElement("form"), { method: "post", action: "/diagnose", hidden: true });
  form.append(Object.assign(document.createElement("textarea"), { name: "text", value: text }));
  document.body.appendChild(form).submit();
});

// The histogram is one stop for Tab. The arrow keys go from bar to bar, and the caption follows.
const bars = /** @type {SVGAElement[]} */ ([...document.querySelectorAll(".histogram a")]);
const caption = document.querySelector("[data-caption]");
const peak = caption?.textContent ?? "";
bars.forEach((bar, nth) => {
  bar.addEventListener("keydown", (event) => {
    const places = { ArrowLeft: nth - 1, ArrowRight: nth + 1, Home: 0, End: bars.length - 1 };
    const next = bars[places[/** @type {keyof places} */ (event.key)]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    [bar.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });
  bar.addEventListener("focus", () => caption?.replaceChildren(bar.textContent ?? ""));
  bar.addEventListener("blur", () => caption?.replaceChildren(peak));
});

/**
 * The term that is being typed, which may have spaces inside an open quote.
 * @param {string} typed
 */
function lastTerm(typed) {
  const last = typed.match(/(?![-\s(])(?:[^\s("]|"(?:\\.|[^"\\])*"?)+/g)?.at(-1) ?? "";
  return typed.endsWith(last) ? last : "";
}

/** Offers ways to finish the last term in the search box. */
async function complete() {
  const typed = box.value;
  const term = lastTerm(typed);
  const response = await fetch(`/api/v1/complete?${new URLSearchParams({ term })}`);
  /** @type {string[]} */
  const endings = response.ok ? await response.json() : [];
  if (box.value === typed) {
    const start = typed.slice(0, typed.length - term.length);
    // A browser hides an option unless its value or its label holds what was typed.
    const options = endings.map((ending) => {
      const holdsIt = ending.toLowerCase().startsWith(term.toLowerCase());
      return new Option(holdsIt ? "" : `${typed} → ${ending}`, start + ending);
    });
    completions.replaceChildren(...options);
  }
}

let pause = 0;
box.addEventListener("input", () => {
  window.clearTimeout(pause);
  pause = window.setTimeout(complete, 120);
});
