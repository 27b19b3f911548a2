// Each photo is asked for once, at the slider's lowest score; the slider then only filters.
// Names come from users and datasets, so they are only ever set as text.
const $ = (id) => document.getElementById(id);
const model = await (await fetch("model")).json();
const detects = model.task === "detection";
const MOST_BOXES = 300; // the server's default, without tiles
let photos = [];
let queue = Promise.resolve();

const colour = (label) => model.colours[model.classes.indexOf(label) % model.colours.length];
const counted = (count, noun, ending = "s") => `${count} ${noun}${count === 1 ? "" : ending}`;
const percent = (score) => `${Math.round(100 * score)}%`;

function result({ entry }) {
  if (!entry.detections) return entry;
  return { ...entry, detections: entry.detections.filter((d) => d.score >= $("conf").value) };
}

function add(files) {
  const tile = $("tile").checked;
  const added = [...files].map((file) => {
    const card = $("card").content.firstElementChild.cloneNode(true);
    const photo = { card, tile };
    card.querySelector("h2").textContent = file.name;
    card.querySelector("button").onclick = () => savePicture(photo);
    queue = queue.then(() => photos.includes(photo) && ask(photo, file));
    return photo;
  });
  photos.push(...added);
  $("photos").prepend(...added.map((photo) => photo.card));
  added.forEach(show);
  showStatus();
}

async function ask(photo, file) {
  const query = new URLSearchParams({ name: file.name, conf: $("conf").min, tile: photo.tile, picture: 1 });
  let answer = { error: `The file is over the limit of ${model.max_upload_bytes / 1e6} MB.` };
  if (file.size <= model.max_upload_bytes) {
    answer = await fetch(`predict?${query}`, { method: "POST", body: file })
      .then((response) => response.json())
      .catch(() => ({ error: "The server did not answer. Add the photo again." }));
  }
  const { picture, ...entry } = answer;
  photo.entry = { image: file.name, ...entry };
  if (picture) photo.card.querySelector("img").src = picture;
  show(photo);
  showStatus();
}

function line(label, value) {
  const item = document.createElement("li");
  item.textContent = `${label}: ${value}`;
  item.style.setProperty("--colour", colour(label));
  return item;
}

function outline({ label, score, box: [x1, y1, x2, y2] }) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const rect = make("rect");
  const shape = { x: x1, y: y1, width: x2 - x1, height: y2 - y1, stroke: colour(label) };
  for (const [key, value] of Object.entries(shape)) rect.setAttribute(key, value);
  rect.appendChild(make("title")).textContent = `${label} ${percent(score)}`;
  return rect;
}

function show(photo) {
  const part = (selector) => photo.card.querySelector(selector);
  if (!photo.entry || photo.entry.error) {
    part("p").textContent = photo.entry?.error ?? "Waiting…";
    photo.card.classList.toggle("failed", Boolean(photo.entry));
    return;
  }
  const { detections, width, height, label, score, scores } = result(photo);
  part(".picture").hidden = false;
  if (!detects) {
    const best = Object.entries(scores).sort((a, b) => b[1] - a[1]).slice(0, 5);
    part("p").textContent = score >= $("conf").value ? label : "Not sure at this confidence";
    part("ul").replaceChildren(...best.map(([name, value]) => line(name, percent(value))));
    return;
  }
  const more = detections.length === MOST_BOXES && !photo.tile ? " or more" : "";
  const counts = model.classes.map((name) => [name, detections.filter((d) => d.label === name).length]);
  part("p").textContent = counted(detections.length, "box", "es") + more;
  part("ul").replaceChildren(...counts.filter(([, count]) => count).map((pair) => line(...pair)));
  part("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
  part("svg").replaceChildren(...detections.map(outline).reverse());
  part("button").hidden = false;
}

function showStatus() {
  const done = photos.filter((photo) => photo.entry).map(result);
  const failed = done.filter((entry) => entry.error).length;
  const boxes = done.reduce((sum, entry) => sum + (entry.detections?.length ?? 0), 0);
  $("shown").textContent = percent($("conf").value);
  $("status").textContent = [
    (detects ? `${counted(boxes, "box", "es")} in ` : "") + counted(done.length - failed, "photo"),
    failed && `${failed} not read`,
    done.length < photos.length && `${photos.length - done.length} waiting`,
  ].filter(Boolean).join(", ");
  $("controls").hidden = !photos.length;
  $("downloads").hidden = !done.length;
}

function save(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function savePicture(photo) {
  const { image, width, detections } = result(photo);
  const picture = photo.card.querySelector("img");
  const canvas = Object.assign(document.createElement("canvas"), {
    width: picture.naturalWidth, height: picture.naturalHeight,
  });
  const pen = canvas.getContext("2d");
  const size = Math.max(canvas.width / 60, 10);
  pen.drawImage(picture, 0, 0);
  Object.assign(pen, { font: `bold ${size}px sans-serif`, lineWidth: size / 7, shadowColor: "black", shadowBlur: 3 });
  for (const { label, score, box } of detections) {
    const [x1, y1, x2, y2] = box.map((value) => (value * canvas.width) / width);
    pen.strokeStyle = pen.fillStyle = colour(label);
    pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
    pen.fillText(`${label} ${percent(score)}`, x1, Math.max(y1 - size / 3, size));
  }
  canvas.toBlob((blob) => save(`${image}.boxes.jpg`, blob), "image/jpeg", 0.9);
}

async function download(name) {
  const body = JSON.stringify(photos.filter((photo) => photo.entry).map(result));
  if (name.endsWith(".json")) return save(name, new Blob([body], { type: "application/json" }));
  const response = await fetch(name, { method: "POST", body }).catch(() => null);
  if (response?.ok) save(name, await response.blob());
  else $("status").textContent = "The server did not answer. The JSON can still be saved.";
}

$("about").textContent = `${model.name}: ${model.classes.slice(0, 12).join(", ")}${model.classes.length > 12 ? "…" : ""}`;
$("tiling").hidden = !detects;
$("take").onchange = $("choose").onchange = ({ target }) => {
  add(target.files);
  target.value = ""; // so that the same file can be chosen again
};
add([...$("take").files, ...$("choose").files]); // chosen while the page was loading
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  add(event.dataTransfer.files);
};
$("conf").oninput = () => {
  photos.forEach(show);
  showStatus();
};
$("clear").onclick = () => {
  photos = [];
  $("photos").replaceChildren();
  showStatus();
};
for (const button of document.querySelectorAll("[data-file]")) {
  button.onclick = () => download(button.dataset.file);
}
