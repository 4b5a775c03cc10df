"use strict";

// Covers the page when the sign-in locks. The server keeps the time; this only follows it.
document.addEventListener("DOMContentLoaded", () => {
  const template = document.getElementById("lock");
  if (!template) return;
  const { signIn, activity, seconds } = template.dataset;
  const token = template.content.querySelector("[name=csrfmiddlewaretoken]").value;
  const tabs = new BroadcastChannel("sign-in");
  const held = new Map(); // htmx requests that wait for the unlock, the latest of each element
  let deadline, reported = Date.now(), cover, focused;

  async function post(url, body) {
    const headers = { Accept: "application/json", "X-CSRFToken": token };
    const response = await fetch(url, { method: "POST", body, headers });
    if (response.status >= 500) throw new Error("unavailable"); // its answer has no time, and the screen must still lock
    return response.status === 403 ? { ended: true, seconds: 0 } : response.json(); // someone else has signed in
  }

  function lockIn(secondsLeft) {
    deadline = Date.now() + secondsLeft * 1000;
    tabs.postMessage({ signIn, deadline });
    follow();
  }

  function follow() {
    const isLocked = Date.now() >= deadline;
    document.body.classList.toggle("locked", isLocked);
    if (isLocked && !cover) {
      focused = document.activeElement;
      cover = document.body.appendChild(template.content.firstElementChild.cloneNode(true));
      cover.querySelector("form").addEventListener("submit", unlock);
      cover.querySelector("[type=password]").focus();
    } else if (!isLocked && cover) {
      cover.remove();
      cover = null;
      focused?.focus();
      for (const send of held.values()) send();
      held.clear();
    }
    return isLocked;
  }

  async function unlock(event) {
    event.preventDefault();
    const form = event.target;
    const problem = form.querySelector("[role=alert]");
    const answer = await post(form.action, new URLSearchParams(new FormData(form))).catch(() => ({}));
    if (answer.ended) location.replace("/");
    else if (answer.seconds) lockIn(answer.seconds);
    else {
      problem.textContent = answer.problem ?? problem.dataset.offline;
      problem.hidden = false;
      form.reset();
    }
  }

  function report(body) {
    reported = Date.now();
    return post(activity, body).then((answer) => (cover ? null : lockIn(answer.seconds)), () => {});
  }

  for (const name of ["keydown", "pointerdown", "input", "wheel"]) {
    document.addEventListener(name, () => {
      if (!follow() && Date.now() - reported > 15_000) report();
    }, { passive: true });
  }
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-lock]")) return;
    event.target.closest("details").open = false;
    lockIn(0);
    report(new URLSearchParams({ lock: "" }));
  });
  document.addEventListener("submit", (event) => {
    if (event.target.getAttribute("action") === template.dataset.signOut) tabs.postMessage({ signIn, deadline: 0 });
  });
  document.addEventListener("htmx:confirm", (event) => {
    if (!follow()) return;
    event.preventDefault();
    held.set(event.detail.elt, event.detail.issueRequest);
  });
  document.addEventListener("locked", () => lockIn(0));
  document.addEventListener("visibilitychange", follow);
  tabs.addEventListener("message", ({ data }) => {
    deadline = data.signIn === signIn ? data.deadline : 0;
    follow();
  });
  setInterval(follow, 1000);
  lockIn(seconds);
});
