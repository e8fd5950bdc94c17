"use strict";

// Data from the page is only ever assigned to textContent or compared with class names.
const ZOOM_STEP = 1.25;
const MIN_SCALE = 0.02;
const MIN_READABLE_SCALE = 0.85;
const NATURAL_SCALE = 4 / 3; // CSS pixels per point.
const MAX_SCALE = 6;

function initialiseExplorer(explorer) {
  const views = [...explorer.querySelectorAll(".view")];
  const rows = [...explorer.querySelectorAll("tr[data-path]")];
  const getControl = (name) => explorer.querySelector(`[name="${name}"]`);
  const slider = getControl("detail");
  const modeSelect = getControl("mode");
  const getView = () => views[slider.valueAsNumber];
  const getFigure = () => getView().querySelector("figure");
  const getSvg = () => getView().querySelector("svg");
  const findElement = (view, name) => view.getElementsByClassName(name)[0];
  let scale = NATURAL_SCALE;
  let selectedRow = null;

  // Keeps the point (x, y) of the viewport in place.
  function setScale(newScale, x = getFigure().clientWidth / 2, y = getFigure().clientHeight / 2) {
    const figure = getFigure();
    const previousScale = scale;
    const [left, top] = [figure.scrollLeft + x, figure.scrollTop + y];
    scale = Math.min(Math.max(newScale, MIN_SCALE), MAX_SCALE);
    const width = `${getSvg().viewBox.baseVal.width * scale}px`;
    Object.assign(getSvg().style, { width, minWidth: width, maxWidth: "none" });
    figure.scrollTo((left * scale) / previousScale - x, (top * scale) / previousScale - y);
  }

  function computeFittingScale() {
    const { width, height } = getSvg().viewBox.baseVal;
    const figure = getFigure();
    const padding = 2 * parseFloat(getComputedStyle(figure).paddingLeft) + 4;
    const scales = [(figure.offsetWidth - padding) / width, (figure.offsetHeight - padding) / height];
    return Math.min(...scales, NATURAL_SCALE);
  }

  function centreElement(element) {
    const figure = getFigure();
    const [inner, outer] = [element, figure].map((node) => node.getBoundingClientRect());
    figure.scrollBy(
      inner.x + inner.width / 2 - outer.x - outer.width / 2,
      inner.y + inner.height / 2 - outer.y - outer.height / 2,
    );
  }

  function applyMode() {
    if (!modeSelect) return;
    const styles = JSON.parse(getView().dataset.styles)[modeSelect.value];
    for (const [name, [lines, strokeWidth]] of Object.entries(styles)) {
      const element = findElement(getView(), name);
      element.querySelectorAll("text").forEach((text, index) => (text.textContent = lines[index]));
      if (strokeWidth) element.querySelector("path").setAttribute("stroke-width", strokeWidth);
    }
  }

  function highlightPath() {
    for (const element of explorer.querySelectorAll(".on-path, .at-fault")) {
      element.classList.remove("on-path", "at-fault");
    }
    explorer.classList.toggle("has-selection", selectedRow !== null);
    for (const row of rows) row.setAttribute("aria-selected", row === selectedRow);
    if (!selectedRow) return;
    for (const name of selectedRow.dataset.path.split(" ")) {
      findElement(getView(), name)?.classList.add("on-path");
    }
    const fault = findElement(getView(), selectedRow.dataset.fault);
    fault?.classList.add("at-fault");
    if (fault) centreElement(fault);
  }

  function showView() {
    for (const view of views) view.hidden = view !== getView();
    applyMode();
    setScale(Math.max(computeFittingScale(), MIN_READABLE_SCALE));
    centreElement(getView().querySelector(".node"));
    highlightPath();
  }

  function toggleRow(row) {
    selectedRow = row === selectedRow ? null : row;
    const names = selectedRow?.dataset.path.split(" ") ?? [];
    const hasPath = () => names.every((name) => findElement(getView(), name));
    while (!hasPath() && slider.valueAsNumber < views.length - 1) slider.stepUp();
    if (getView().hidden) showView();
    else highlightPath();
  }

  function zoomWithWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { x, y } = getFigure().getBoundingClientRect();
    setScale(scale * ZOOM_STEP ** (-event.deltaY / 100), event.clientX - x, event.clientY - y);
  }

  function panWithMouse(event) {
    if (event.buttons === 1 && event.target.closest("svg")) {
      getFigure().scrollBy(-event.movementX, -event.movementY);
    }
  }

  getControl("zoom-in").addEventListener("click", () => setScale(scale * ZOOM_STEP));
  getControl("zoom-out").addEventListener("click", () => setScale(scale / ZOOM_STEP));
  getControl("fit").addEventListener("click", () => setScale(computeFittingScale()));
  slider.addEventListener("input", showView);
  modeSelect?.addEventListener("change", applyMode);
  for (const view of views) {
    view.addEventListener("wheel", zoomWithWheel, { passive: false });
    view.addEventListener("mousemove", panWithMouse);
  }
  for (const row of rows) {
    row.addEventListener("click", () => toggleRow(row));
    row.addEventListener("keydown", (event) => event.key === "Enter" && toggleRow(row));
  }
  explorer.classList.add("interactive");
  explorer.querySelector(".controls").hidden = false;
  showView();
}

document.querySelectorAll(".explorer").forEach(initialiseExplorer);
