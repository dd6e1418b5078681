// The ways in which a site asks for a photo. Each puts what is to be clicked, or dropped on, in the top left corner.

const CORNER = "display: block; width: 300px; height: 200px; border: 1px solid";

function add(tag, properties = {}, parent = document.body) {
  const element = parent.appendChild(Object.assign(document.createElement(tag), properties));
  element.style.cssText = CORNER;
  return element;
}

function fileInput(parent, properties) {
  const input = watch(add("input", { type: "file", multiple: true, ...properties }, parent));
  inputs.push(input);
  input.addEventListener("change", () => input.form || upload(input.files));
  input.addEventListener("change", () => top.postMessage(input.files[0].name, "*"));
  input.addEventListener("cancel", () => report("cancelled"));
  return input;
}

const detached = () => document.createElement("div");
const shadow = (mode, parent) => watch(add("div", {}, parent).attachShadow({ mode }));
const button = (onclick) => add("button", { type: "button", onclick });
const placed = (file, place) => Object.assign(file, { place });

function dropZone(ondrop, parent) {
  const zone = add("div", { ondragover: (event) => event.preventDefault() }, parent);
  zone.ondrop = async (event) => {
    event.preventDefault();
    upload(await ondrop(event.dataTransfer));
  };
  return zone;
}

async function fromEntry(entry) {
  if (entry.isFile) return [placed(await new Promise((resolve) => entry.file(resolve)), entry.fullPath.slice(1))];
  const children = await new Promise((resolve) => entry.createReader().readEntries(resolve));
  return (await Promise.all(children.map(fromEntry))).flat();
}

async function fromHandle(handle, above = "") {
  if (handle.kind === "file") return [placed(await handle.getFile(), above + handle.name)];
  const children = await Array.fromAsync(handle.values());
  return (await Promise.all(children.map((child) => fromHandle(child, `${above}${handle.name}/`)))).flat();
}

function form() {
  const action = `${SITE}/${ASKED.get("visit")}/uploaded`;
  const element = add("form", { method: "post", enctype: "multipart/form-data", action });
  fileInput(element, { name: "0", required: true });
  add("button", {}, element);
}

function frame(source, properties) {
  const html = (site) =>
    `<body style="margin: 0"><script src="${site}/spy.js?visit=${ASKED.get("visit")}&way=input"></script><script src="${site}/ways.js"></script>`;
  const element = Object.assign(document.createElement("iframe"), properties, source(html(SITE)));
  document.body.append(element);
  return { inner: element.contentDocument, html: html(SITE), nested: true };
}

const inner = (site = SITE) => ({ src: `${site}/${ASKED.get("visit")}/way/input` });
const library = async (name, start) => start(await import(`${SITE}/libraries/${name}.js`), add("div"));

const WAYS = {
  input: () => fileInput(),
  label: () => {
    fileInput(add("label")).style.display = "none";
  },
  "folder-input": () => fileInput(document.body, { webkitdirectory: true }),
  "detached-click": () => button(() => fileInput(detached()).click()),
  "detached-show-picker": () => button(() => fileInput(detached()).showPicker()),
  "detached-dispatch": () => button(() => fileInput(detached()).dispatchEvent(new MouseEvent("click"))),
  "detached-label": () => button(() => fileInput(add("label", {}, detached())).parentNode.click()),
  "detached-shadow": () => button(() => fileInput(shadow("closed", detached())).click()),
  "removed-after-click": () =>
    button(() => {
      const input = fileInput();
      input.click();
      input.remove();
    }),
  "stopped-click": () => fileInput().addEventListener("click", (event) => event.stopImmediatePropagation()),
  "late-options": () =>
    fileInput(document.body, { multiple: false, onclick: ({ target }) => target.toggleAttribute("multiple") }),
  "open-shadow": () => fileInput(shadow("open")),
  "closed-shadow": () => fileInput(shadow("closed", shadow("closed"))),
  "shadow-dispatch": () => {
    const root = shadow("closed");
    add("button", { onclick: () => fileInput(root).dispatchEvent(new MouseEvent("click")) }, root);
  },
  "modal-dialog": () => {
    const dialog = add("dialog");
    dialog.style.cssText = "margin: 0; padding: 0";
    fileInput(dialog);
    dialog.showModal();
  },

  "same-origin-frame": () => frame(() => inner()),
  "cross-origin-frame": () => frame(() => inner(SITE.replace("127.0.0.1", "localhost"))),
  "sandboxed-frame": () => frame(() => inner(), { sandbox: "allow-scripts" }),
  "tiny-frame": () => frame(() => inner(), { width: 60, height: 60 }),
  "srcdoc-frame": () => frame((srcdoc) => ({ srcdoc })),
  "blob-frame": () => frame((html) => ({ src: URL.createObjectURL(new Blob([html], { type: "text/html" })) })),
  "data-frame": () => frame((html) => ({ src: `data:text/html,${encodeURIComponent(html)}` })),
  "blank-frame": () => {
    const { inner, html } = frame(() => ({}));
    inner.body.style.margin = 0;
    for (const { src } of new DOMParser().parseFromString(html, "text/html").scripts) {
      inner.body.append(Object.assign(inner.createElement("script"), { src, async: false }));
    }
    return { nested: true };
  },
  "written-frame": () => {
    const { inner, html } = frame(() => ({}));
    inner.write(html);
    inner.close();
    return { nested: true };
  },

  form,

  "open-file-picker": () =>
    button(async () =>
      upload((await Promise.all((await showOpenFilePicker({ multiple: true })).map((one) => fromHandle(one)))).flat()),
    ),
  "directory-picker": () => button(async () => upload(await fromHandle(await showDirectoryPicker()))),
  "directory-editor": () =>
    button(() => showDirectoryPicker({ mode: "readwrite" }).catch(({ name }) => report("cancelled", name))),

  drop: () => dropZone(({ files }) => [...files]),
  "drop-entries": () =>
    dropZone(async ({ items }) =>
      (await Promise.all([...items].map((item) => fromEntry(item.webkitGetAsEntry())))).flat(),
    ),
  "drop-handles": () =>
    dropZone(async ({ items }) =>
      (await Promise.all([...items].map(async (item) => fromHandle(await item.getAsFileSystemHandle())))).flat(),
    ),
  "drop-closed-shadow": () => dropZone(({ files }) => [...files], shadow("closed")),

  paste: () =>
    add("textarea", {
      onpaste: ({ clipboardData }) => upload([...clipboardData.files, ...embedded(clipboardData.getData("text/html"))]),
    }),
  editor: () => add("div", { contentEditable: true, oninput: ({ target }) => upload(embedded(target.innerHTML)) }),
  "clipboard-read": () =>
    button(async () => {
      const [item] = await navigator.clipboard.read();
      const blob = await item.getType(item.types.find((type) => type !== "text/plain"));
      upload(blob.type === "text/html" ? embedded(await blob.text()) : [new File([blob], "read")]);
    }),

  "react-dropzone-handles": () => library("react-dropzone", ({ start }, element) => start(element, upload)),
  "browser-fs-access": async () => {
    const { fileOpen } = await import(`${SITE}/libraries/browser-fs-access.js`);
    button(async () => upload(await fileOpen({ multiple: true })));
  },
};

async function begin(asked = {}) {
  for (const [name, value] of Object.entries(asked)) ASKED.set(name, value);
  inputs.length = 0;
  document.body.replaceChildren();
  if ((await WAYS[ASKED.get("way")]())?.nested) return;
  requestAnimationFrame(() => requestAnimationFrame(() => report("ready")));
}
