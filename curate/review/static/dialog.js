// Asks before a decision in bulk.

const dialog = document.querySelector("dialog");

export const isAsking = () => dialog.open;

// Resolves to the form's values, or to null if the person cancels.
export function ask(title, confirmation, ...children) {
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".primary span").textContent = confirmation;
  dialog.querySelector("div").replaceChildren(...children);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? new FormData(dialog.querySelector("form")) : null);
  });
}

// A held Enter must not confirm what it has only just opened.
dialog.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
