import { createElement } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { useDropzone } from "react-dropzone";

export function start(element, onDrop, useFsAccessApi) {
  function Zone() {
    const { getRootProps, getInputProps } = useDropzone({ onDrop, useFsAccessApi });
    return createElement("div", getRootProps({ style: { height: 200 } }), createElement("input", getInputProps()));
  }
  flushSync(() => createRoot(element).render(createElement(Zone)));
}
