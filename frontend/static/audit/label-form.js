// Enter in the note input would trigger the form's first button and label the item "pass".
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("#label-form [name=note]") || event.isComposing) return;
  if (event.key !== "Enter" && event.key !== "Escape") return;
  event.preventDefault();
  event.stopPropagation();
  event.target.blur();
}, { capture: true });

// Ignore key auto-repeat, which would label items that the user has not read.
document.addEventListener("keydown", (event) => {
  if (event.repeat && !event.target.matches("input")) event.stopPropagation();
}, { capture: true });
