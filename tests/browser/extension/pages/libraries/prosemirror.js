import "prosemirror-view/style/prosemirror.css";
import { baseKeymap } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";

/** An image is a node at once and gets its address later, as in editors that show it while it uploads. */
export function start(element, upload) {
  const insert = (view, files, position) => {
    if (!files.length) return false;
    upload(files);
    const images = files.map(({ name }) => schema.nodes.image.create({ src: "data:,", alt: name.split(".")[0] }));
    view.dispatch(view.state.tr.insert(position, images));
    return true;
  };
  const view = new EditorView(element, {
    state: EditorState.create({ schema, plugins: [keymap(baseKeymap)] }),
    attributes: { style: "height: 100%; overflow: auto; line-height: 48px" },
    handlePaste: (view, { clipboardData }) => insert(view, [...clipboardData.files], view.state.selection.from),
    handleDrop: (view, { dataTransfer, clientX: left, clientY: top }) =>
      insert(view, [...dataTransfer.files], view.posAtCoords({ left, top }).pos),
  });
  const words = (node) => (node.isText ? node.text : node.type.name === "image" ? `[${node.attrs.alt}]` : "\n");
  return () => view.state.doc.children.map((paragraph) => paragraph.children.map(words).join(""));
}
