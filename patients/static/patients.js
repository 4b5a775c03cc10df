"use strict";

// The BMI, as height and weight are typed. The server works out the one that is kept.
for (const output of document.querySelectorAll("[data-bmi]")) {
  const form = output.closest("form");
  const inUnit = (name, factors) => Number(form[name].value.replace(",", ".")) * factors[form[`${name}_unit`].value];
  const show = () => {
    const bmi = inUnit("weight", { kg: 1, lb: 0.45359237 }) / inUnit("height", { m: 1, cm: 0.01, in: 0.0254 }) ** 2;
    output.textContent = bmi > 5 && bmi < 200 ? bmi.toFixed(1) : "–";
  };
  form.addEventListener("input", show);
  show();
}

// With an age, Tab passes over the date of birth, which would take four presses.
document.getElementById("id_age")?.addEventListener("input", ({ target: age }) => {
  const born = age.form.birth_date;
  born.tabIndex = age.value && !born.value ? -1 : 0;
});

// The symptoms are one stop for Tab, and the arrow keys move among them.
for (const group of document.querySelectorAll(".ticks")) {
  const boxes = [...group.querySelectorAll("[type=checkbox]")];
  const stopAt = (chosen) => boxes.forEach((box) => (box.tabIndex = box === chosen ? 0 : -1));
  stopAt(boxes[0]);
  boxes.forEach((box, index) => {
    box.addEventListener("focus", () => stopAt(box));
    box.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      boxes.at((index + step) % boxes.length).focus();
    });
  });
}

// At outreach, the next name can be typed without scrolling the last outcome away. A danger holds the screen.
if (document.querySelector("#last-entry:not(:has(.notice.danger))")) document.getElementById("id_name").focus({ preventScroll: true });
