export { fileOpen } from "browser-fs-access";
