import "uppy/dist/uppy.min.css";

export { DragDrop, Uppy, XHRUpload } from "uppy";
