import { createElement, useState } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { useDropzone } from "react-dropzone";

function Zone(options) {
  const { getRootProps, getInputProps } = useDropzone(options);
  return createElement("div", getRootProps({ style: { height: 200 } }), createElement("input", getInputProps()));
}

export function start(element, onDrop) {
  flushSync(() => createRoot(element).render(createElement(Zone, { onDrop, useFsAccessApi: true })));
}

/** The files are React's state. `redraw` mounts the zone anew, with a new input. */
function Attachments({ now }) {
  const [files, setFiles] = useState([]);
  const [key, setKey] = useState(0);
  Object.assign(now, { files: () => files, clear: () => setFiles([]), redraw: () => setKey(key + 1) });
  return createElement(Zone, { key, onDrop: (more) => setFiles((files) => [...files, ...more]) });
}

export function attachments(element) {
  const now = {};
  flushSync(() => createRoot(element).render(createElement(Attachments, { now })));
  return now;
}
