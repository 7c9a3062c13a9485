// What the set tells its page and the application, as in state.go.

export interface Programme { id: number; title: string; start?: string; seconds?: number }

export interface Service {
  number: number; onid: number; tsid: number; name: string; provider: string;
  now: Programme | null; next: Programme | null;
  tags: number[] | null;
}

export interface Signalled {
  org: number; id: number; name: string; control: string; priority: number;
  serviceBound: boolean; teletext: boolean; sources: string[] | null; problem: string;
}

export interface Running { run: number; org: number; id: number; name: string; source: string; url: string; loaded: boolean; independent: boolean }

export interface CarouselFile { path: string; size: number; seconds: number; copies: number; progress: number; missing: string }

export interface Entry { seconds: number; kind: "event" | "note" | "error"; text: string; event?: StreamEvent }

export interface StreamEvent { tag: number; id: number; data: string }

export interface Broadcast { program: number; services: Service[] | null; running: Running | null }

export interface State extends Broadcast {
  tuner: string; signal: string; applications: Signalled[] | null; files: CarouselFile[] | null; fileCount: number;
}

/** What a document learns as it starts. Its origins map each allowed one to the one under which the set serves it. */
export interface Start extends Broadcast { page: string; userAgent: string; carousel: boolean; origins: Record<string, string> }

export type ToApplication =
  | { type: "key"; code: number }
  | { type: "event"; event: StreamEvent }
  | { type: "broadcast"; broadcast: Broadcast; picture: string }
  | { type: "low-memory" };

export type FromApplication =
  | { type: "document" }
  | { type: "visible" | "scaled"; value: boolean }
  | { type: "keyset"; value: number; otherKeys: number[] }
  | { type: "error" | "note" | "lacks"; text: string };
