// The JSON in the page, as ../data.rs writes it. What many sites share stands once in a table, and a
// `Row` is a place in such a table.

type Row = number;

/** A text that is cut wherever it has its site's ID, so that other sites can share it. */
export type Pattern = string[];

export type State =
  | "Scheduled"
  | "Ready"
  | "AwaitingPreparation"
  | "AwaitingApproval"
  | "AwaitingRemoval"
  | "Held"
  | "Diverged"
  | "Failed"
  | "Frozen"
  | "Unsited";

export interface Data {
  name: string;
  kweave: string;
  commit: { id: string; date: string; subject: string } | null;
  since: string | null;
  /** `kweave render` or `kweave ship`, with the options that this fleet needs. */
  writeCommand: string;
  /** In version order. */
  templates: TemplateData[];
  topologies: string[];
  placements: Placement[];
  facts: Fact[];
  reaches: Reach[];
  /** Reaches that hold for every site that lists no other for their Placement. */
  usualMisses: Row[];
  standings: Standing[];
  infra: Infra[];
  traits: Traits[];
  events: Event[];
  readings: Reading[];
  /** For each deployment that `kweave live` has read. */
  live: [deployment: Row, reading: Row][];
  sites: SiteData[];
  deployments: [
    id: string,
    site: Row,
    template: Row | null,
    running: Row | null,
    standing: Row,
    traits: Row,
  ][];
  rollouts: Rollout[];
  groups: Group[];
  blocked: Blocked[];
  overridden: Overridden[];
  /** How many deployments had the same change ahead of them at the revision of `since`. */
  alreadyWaiting: number;
  alreadyPending: number;
  /** The files that override a deployment's objects, by its ID. */
  overrides: Record<string, string[]>;
}

export interface TemplateData {
  /** Its path below `templates/`. */
  id: string;
  exists: boolean;
}

/** One Template of one Placement. */
export interface Placement {
  /** The directory of its topology or deployment. */
  parent: string;
  topology: string | null;
  name: string;
  template: string;
}

export interface Fact {
  key: string;
  value: string;
  origin: Pattern;
  isOutOfBand: boolean;
}

/** Whether a Placement reaches a site, and why. */
export interface Reach {
  placement: Row;
  sites: Choice[];
  /** Whether the Placement waits for a merge source. */
  waits: boolean;
  placed: { id: Pattern; template: Row; waves: Choice[]; merges: string[] } | null;
}

/** Whether a Site, a Sites or a wave stands for a site. */
export interface Choice {
  by: string;
  matches: boolean;
  /** The site's values are among its facts. */
  terms: { text: string; key: string; holds: boolean }[];
  note: string | null;
}

export interface Standing {
  state: State;
  reason: Pattern | null;
  next: string | null;
  command: Pattern | null;
}

export interface Infra {
  /** The name of the deployment that needs it. An offer has none. */
  deployment: string | null;
  kind: string;
  name: string;
  fields: [name: string, value: string][];
}

/** What a deployment can be searched and selected by, besides its site. */
export interface Traits {
  images: string[];
  metadata: [key: string, value: string][];
}

export interface SiteData {
  id: string;
  /** False for the place of deployments that have no site, or whose site is gone. */
  exists: boolean;
  /** The reason, which may be empty. */
  frozen?: string;
  facts: Row[];
  reaches: Row[];
  infra: Row[];
  /** Newest first. */
  history?: Row[];
}

/** One entry of `kweave log`, without its site. */
export interface Event {
  /** That of the deployment. */
  name: string;
  time: string;
  change: "first" | "change" | "removal" | "rollback";
  source: string | null;
  template: string | null;
  images: string[];
  approvedBy: string | null;
  reason: string | null;
}

export type Health = "Healthy" | "Progressing" | "Degraded" | "Drifted" | "Missing" | "Unreachable";

/** What `kweave live` last found out about a deployment. */
export interface Reading {
  health: Health;
  reason: Pattern;
  time: string;
  /** Whether the deployment's output has changed since. */
  isOutdated: boolean;
  /** The first of the `objectCount` objects that are not healthy. */
  objects: LiveObject[];
  objectCount: number;
}

export interface LiveObject {
  name: string;
  reason: string;
  /** The first of the `fieldCount` drifted fields. */
  fields: [field: string, shipped: string, live: string][];
  fieldCount: number;
}

export interface Rollout {
  /** `TOPOLOGY/TEMPLATE` */
  name: string;
  isUnderWay: boolean;
  /** The Template's own, then its waves', then any that only outputs still come from. */
  versions: Version[];
  /** One for each version. */
  templates: Row[];
}

export interface Version {
  waves: string[];
  sites: number;
  scheduled: number;
  waiting: number;
  frozen: number;
  running: number;
}

export interface Group {
  kind: "first" | "change" | "removal";
  effect: "ships" | "waits";
  /** Whether it is in `clusters/` already. */
  written: boolean;
  deployments: string[];
  awaiting: number;
  /** Approves those that await it. */
  command: string | null;
  objects: { name: string; fate: "added" | "changed" | "removed"; lines: Line[] }[];
  /** What ‹1›, ‹2› and so on stand for. The rows are places in `deployments`. */
  values: { values: string[]; deployments: Row[] }[];
}

export type Line = [tag: "same" | "added" | "removed" | "hunk", text: string];

/** A field that a template changes to no effect, because an override sets it. */
export interface Overridden {
  field: string;
  deployments: string[];
}

export interface Blocked {
  state: State;
  reason: string;
  output: "kept" | "none" | "changed";
  deployments: string[];
}
