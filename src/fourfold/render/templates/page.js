// Every position's figures were worked out and worded beforehand, so they equal the command's.
for (const slider of document.querySelectorAll(".fourfold .slider")) {
  const input = slider.querySelector("input");
  const rows = JSON.parse(slider.dataset.rows);
  input.oninput = () => {
    const row = rows[input.value];
    slider.querySelectorAll("td").forEach((cell, at) => (cell.textContent = row[at]));
    input.setAttribute("aria-valuetext", `threshold ${row[0]}: ${row[1]} stopped, ${row[2]} lost`);
  };
  input.oninput();
  input.hidden = false;
}
// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((part) => (part.open = true));
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});
