import "filepond/dist/filepond.css";

export { create } from "filepond";
