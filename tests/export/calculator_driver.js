// Uses each calculator in `cases` through its labelled controls, and writes what it showed into this page as JSON.
"use strict";

function enter(page, name, value) {
  const control = [...page.querySelectorAll("label")].find((label) => label.textContent === name).control;
  if (control.tagName === "SELECT") {
    const place = (text) => [...control.options].findIndex((option) => option.textContent === text);
    const chosen = place(value === null ? "(missing)" : typeof value === "boolean" ? ["no (0)", "yes (1)"][+value] : String(value));
    control.selectedIndex = chosen < 0 ? place("(another level)") : chosen;
  } else {
    const missing = control.parentElement.querySelector("[type=checkbox]");
    if (missing && missing.checked !== (value === null)) missing.click();
    control.value = value ?? "";
  }
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

function use(frame, rows) {
  const page = frame.contentDocument;
  const all = (selector, read) => [...page.querySelectorAll(selector)].map(read);
  const numbers = (selector) => all(`${selector} data`, (data) => Number(data.value));
  const texts = (selector) => all(selector, (element) => element.textContent);
  const fields = texts(".field > label");
  const answers = rows.map((row) => {
    for (const name of fields) enter(page, name, row[name]);
    return {
      prediction: numbers("#prediction")[0] ?? null,
      points: numbers("#points")[0] ?? null,
      more: numbers(".more"),
      parts: numbers("#rows"),
      names: texts("#rows th"),
      words: page.getElementById("result").textContent,
      notices: texts(".notice"),
      echoes: texts(".echo"),
      cells: texts("#rows td"),
    };
  });
  frame.contentWindow.scrollTo(0, page.documentElement.scrollHeight / 3);
  const resultTop = page.getElementById("result").getBoundingClientRect().top;
  page.querySelector("button").click();
  return {
    resultTop,
    cleared: page.getElementById("result").textContent,
    fields,
    answers,
    title: page.title,
    tags: all("body *", (element) => element.localName),
    reachable: all("input, select", (control) => control.labels.length > 0 && control.tabIndex >= 0),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  };
}

addEventListener("load", () => {
  const shown = {};
  for (const frame of document.querySelectorAll("iframe")) shown[frame.name] = use(frame, cases[frame.name]);
  document.querySelector("output").textContent = encodeURIComponent(JSON.stringify(shown));
});
