export { Dropzone } from "dropzone";
