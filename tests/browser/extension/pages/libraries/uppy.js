import "uppy/dist/uppy.min.css";

export { DragDrop, Uppy } from "uppy";
