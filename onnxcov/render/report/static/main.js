// Brings the page to life. Without scripts, all but the panel and the table of models still shows.

/** A chart reads out the point under the pointer, or the one that the arrow keys reach. */
function readable(figure) {
  const readings = JSON.parse(figure.dataset.readings);
  const box = figure.querySelector(".box");
  const first = Number(figure.dataset.first);
  let current;

  function show(place) {
    current = Math.max(0, Math.min(place, readings.length - 1));
    const [across, words] = readings[current];
    figure.querySelector(".cursor").style.left = `${across}%`;
    figure.querySelector(".reading").textContent = words;
    box.setAttribute("aria-valuenow", current);
    box.setAttribute("aria-valuetext", words);
  }

  function follow({ clientX }) {
    const { left, width } = box.getBoundingClientRect();
    const distances = readings.map(([across]) => Math.abs(across - (100 * (clientX - left)) / width));
    show(distances.lastIndexOf(Math.min(...distances)));
  }

  box.addEventListener("pointermove", follow);
  box.addEventListener("pointerdown", follow);
  box.addEventListener("mouseleave", () => show(first));
  box.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move) return;
    event.preventDefault();
    show(current + move);
  });
  show(first);
}

const data = JSON.parse(byId("data").textContent);
document.querySelectorAll(".plot").forEach(readable);
document.querySelector(".panel").hidden = false;
byId("models").hidden = false;

const select = selector(data);
const parts = [];
const address = viewInAddress((view) => {
  const selection = select(view);
  for (const draw of parts) keepingFocus(() => draw(view, selection));
});
parts.push(whatIfPanel(data, address.change), modelTable(data, address.change), detailSheet(data, address.change));
address.open();
