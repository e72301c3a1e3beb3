"use strict";

function connectPlayer(card) {
  const [audio, figure, playhead] = ["audio", "figure", ".playhead"].map((part) =>
    card.querySelector(part),
  );
  const follow = () => {
    playhead.style.left = `${(100 * audio.currentTime) / audio.duration}%`;
    figure.classList.toggle("playing", !audio.paused);
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    follow();
  });
  figure.addEventListener("click", (click) => {
    const box = figure.getBoundingClientRect();
    audio.currentTime = ((click.clientX - box.left) / box.width) * (audio.duration || 0);
    audio.play();
  });
}

function connectCurves(menu) {
  const [chart, readout] = ["svg", "output"].map((part) => menu.parentElement.querySelector(part));
  const curves = [...chart.querySelectorAll("polyline")];
  const choose = () => {
    const chosen = curves[menu.selectedIndex];
    for (const curve of curves) curve.classList.toggle("chosen", curve === chosen);
    for (const dot of chart.querySelectorAll(".dot")) dot.remove();
    readout.textContent = "";
    chart.append(chosen);
    const steps = chosen.dataset.steps.split(" ");
    [...chosen.points].forEach((point, index) => {
      const [score, precision, recall] = steps[index].split(",");
      const dot = document.createElementNS(chart.namespaceURI, "circle");
      for (const [name, value] of Object.entries({ class: "dot", cx: point.x, cy: point.y, r: 3 }))
        dot.setAttribute(name, value);
      dot.addEventListener("pointerenter", () => {
        readout.textContent = `Score ≥ ${score}: precision ${precision}, recall ${recall}`;
      });
      chart.append(dot);
    });
  };
  menu.addEventListener("change", choose);
  choose();
}

for (const audio of document.querySelectorAll("audio")) connectPlayer(audio.parentElement);
for (const menu of document.querySelectorAll("select")) connectCurves(menu);
