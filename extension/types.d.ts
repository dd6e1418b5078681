// What the extension's parts say to each other. The daemon's answers are in shared/types.js.

type Job = import("./shared/types.js").Job;
type Problem = import("./shared/types.js").Problem;
type Wish = import("./shared/editor/wish.js").Wish;
type DaemonRules = import("./shared/types.js").Rules & { actions: import("./shared/types.js").Action[] };
type Notice = "video" | "folder" | "unreadable" | "late";

/** From a content script to the worker. The answer is an `UploadAnswer[]`, or null when the user cancels. */
type UploadRequest = { photos: { blob: Blob; name: string }[]; notices: Notice[] };
/** Without a blob, the user chose to send the original. */
type UploadAnswer = { blob?: Blob; name: string };

type UploadState = "asking" | "working" | "held" | "review" | "done" | "cancelled";

type UploadChoice =
  | { type: "protect" | "metadata" | "original" | "retry" | "review" | "approve" | "cancel" }
  | { type: "send"; forGood?: boolean }
  /** Runs these photos, by their index, again. */
  | { type: "wish"; wishes: [index: number, wish: Wish][] };

/** From one of the extension's own pages to the worker. */
type ScreenRequest =
  | (UploadChoice & { id: string })
  | { type: "dismiss" | "photo"; id: string; index?: number }
  | { type: "skip" | "attend"; on: boolean }
  | { type: "size"; height: number }
  | { type: "popOut" | "connect" };

interface PhotoView {
  name: string;
  job?: Job;
  problem?: Problem;
  /** It is why the upload waits. */
  held: boolean;
  wish: Wish;
}

interface UploadView {
  id: string;
  state: UploadState;
  site: string;
  /** The first upload to this site. */
  first: boolean;
  rule?: string;
  reviewing: boolean;
  rules?: DaemonRules;
  notices: Notice[];
  progress: number;
  photos: PhotoView[];
}

type ScreenView = { uploads: UploadView[]; skipping: boolean };

/** Files, and where each lies in the folders that were picked or dropped. A path that ends in "/" is an empty folder. */
type Parcel = { files: File[]; paths: string[]; strings: [type: string, text: string][] };

// Not in TypeScript's own library yet.
interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}
interface Element {
  setHTML(html: string, options: object): void;
  /** Firefox's counterpart of `chrome.dom.openOrClosedShadowRoot`. */
  openOrClosedShadowRoot?: ShadowRoot | null;
}
interface IntersectionObserverInit {
  trackVisibility?: boolean;
  delay?: number;
}
interface IntersectionObserverEntry {
  isVisible?: boolean;
}
