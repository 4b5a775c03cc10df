"use strict";

// A list that has stopped updating must not look up to date.
for (const name of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(name, () => (document.getElementById("offline").hidden = false));
}
document.addEventListener("htmx:afterSwap", () => (document.getElementById("offline").hidden = true));

function closeMenus(clicked) {
  for (const menu of document.querySelectorAll(".menu[open], .account[open]")) menu.open = menu.contains(clicked);
}

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) window.print();
  closeMenus(event.target);
});

// In an open list, Enter chooses the option.
function isClosedSelect(element) {
  return element.matches("select") && !(CSS.supports("selector(:open)") && element.matches(":open"));
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  // A letter picks the radio button whose label starts with it: Y, N, F, M.
  if (event.target.type === "radio" && /^\p{L}$/u.test(event.key)) {
    const radios = [...event.target.form.querySelectorAll(`[name="${event.target.name}"]`)];
    const match = radios.find((radio) => radio.labels[0].textContent.trim().toLowerCase().startsWith(event.key.toLowerCase()));
    match?.focus();
    match?.click();
  } else if (event.key === "Enter" && isClosedSelect(event.target) && event.target.form) {
    // As in a text box, Enter presses the form's first submit button.
    event.preventDefault();
    [...event.target.form.elements].find((control) => control.type === "submit")?.click();
  } else if (event.key === "/" && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    document.querySelector("[type=search]")?.focus();
  }
});

// A browser may put the month first or the day, so a date is repeated in words.
function sayInWords(input) {
  if (!input.matches("[method=post] :is([type=date], [type=datetime-local])")) return;
  if (!input.nextElementSibling?.matches(".in-words")) input.insertAdjacentHTML("afterend", '<small class="in-words"></small>');
  const style = { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };
  const day = new Date(input.value.split("T")[0]);
  input.nextElementSibling.textContent = isNaN(day) ? "" : day.toLocaleDateString(document.documentElement.lang, style);
}
document.addEventListener("input", (event) => sayInWords(event.target));
document.querySelectorAll("input").forEach(sayInWords);

// The focus goes to a summary of errors, and a section that holds one is opened.
document.addEventListener("DOMContentLoaded", () => {
  for (const problem of document.querySelectorAll("details .problem")) problem.closest("details").open = true;
  const summary = document.getElementById("problems");
  if (summary) {
    for (const field of document.querySelectorAll("[autofocus]")) field.removeAttribute("autofocus");
    summary.focus();
  }
  const zone = document.querySelector("select[name=time_zone]");
  if (zone && !zone.value) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
});
