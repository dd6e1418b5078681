import { createElement } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { useDropzone } from "react-dropzone";

function Zone(options) {
  const { getRootProps, getInputProps } = useDropzone(options);
  return createElement("div", getRootProps({ style: { height: 200 } }), createElement("input", getInputProps()));
}

export function start(element, onDrop, useFsAccessApi) {
  flushSync(() => createRoot(element).render(createElement(Zone, { onDrop, useFsAccessApi })));
}
