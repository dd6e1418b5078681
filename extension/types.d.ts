// What the extension's parts say to each other, and what the daemon answers (docs/api.md).

type SiteRule = "protect" | "anonymize" | "cover" | "metadata" | "ask" | "off";
type FaceAction = "cloak" | "anonymize" | "cover" | "keep";
type Notice = "video" | "folder" | "unreadable" | "late";
type Problem = { code: string; message: string };
type FaceChoice = { box: number[]; action: FaceAction; verdict?: string };

interface DaemonRules {
  sites: Record<string, SiteRule>;
  accepted_reasons: string[];
  neutral_names: boolean;
  review: boolean;
  defaults: { faces: FaceAction; retrieval: "hide" | "keep" };
  reasons: Record<string, string>;
}

interface DaemonJob {
  id: string;
  created: number;
  name: string | null;
  site: string | null;
  status: "protected" | "partial" | "failed";
  hold: "partial" | "review" | null;
  summary: string;
  reasons: string[];
  warnings: string[];
  faces: (FaceChoice & { frame: number })[];
  faces_searched: boolean;
  error: Problem | null;
}

/** From a content script to the worker. The answer is an `UploadAnswer[]`, or null when the user cancels. */
type UploadRequest = { photos: { blob: Blob; name: string }[]; notices: Notice[] };
/** Without a blob, the user chose to send the original. */
type UploadAnswer = { blob?: Blob; name: string };

type UploadState = "asking" | "working" | "held" | "review" | "done" | "cancelled";

type UploadChoice =
  | { type: "protect" | "metadata" | "original" | "retry" | "cover" | "review" | "approve" | "cancel" }
  | { type: "send"; forGood?: boolean }
  | { type: "faces"; index: number; faces: FaceChoice[] };

/** From one of the extension's own pages to the worker. */
type ScreenRequest =
  | (UploadChoice & { id: string })
  | { type: "dismiss" | "photo"; id: string; index?: number }
  | { type: "skip" | "attend"; on: boolean }
  | { type: "size"; height: number }
  | { type: "popOut" | "connect" };

interface PhotoView {
  name: string;
  job?: DaemonJob;
  problem?: Problem;
  /** It is why the upload waits. */
  held: boolean;
  faces: FaceChoice[];
}

interface UploadView {
  id: string;
  state: UploadState;
  site: string;
  /** The first upload to this site. */
  first: boolean;
  rule?: SiteRule;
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
interface Uint8Array {
  toHex(): string;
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
