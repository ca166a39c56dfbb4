// The data that the command embeds, and the page's own shared types.

type Pair = [number, number];
/** Least x, least y, greatest x, greatest y. */
type Rect = [number, number, number, number];
type Percentiles = { mean: number; p50: number; p99: number; max: number };

interface Band {
  from: number;
  to: number | null;
  samples: number;
  staleness_ticks: Percentiles;
  position_error: Percentiles;
}

/** The part of `--json` that the page reads. */
interface Summary {
  name: string;
  ticks: number;
  warmup: number;
  tick_rate: number;
  entities: number;
  witnesses: number;
  radius: number;
  hysteresis: number;
  budget: number;
  enters: number;
  packets: number;
  bytes: number;
  bytes_per_client: Percentiles;
  deferred: number;
  budget_bound: number;
  clients: { measured: number; by_distance: Band[] };
  link?: { loss: number; latency_ticks: number; packets_lost: number };
  chunks?: { size: number; loads: number; peak_loaded: number; peak_queued: number };
  cells?: number;
  handoffs?: number;
  reshapes?: number;
  ghost_distance?: number;
  entity_load?: number;
  starting_load?: number;
  busiest_load?: number;
  mean_load?: number;
  tick_ms: Percentiles;
  phase_ms: { input: number; first_half: number; second_half: number };
  simd: string;
  threads: number;
  digest: string;
  trace?: { warnings: string[] };
  warnings: string[];
}

interface Setup {
  version: string;
  seed: string;
  bounds: Rect;
  curve: Pair;
  window: number;
  cone: Pair | null;
  height_scale: number;
  update_bytes: Pair;
  enter_bytes: number;
  leave_bytes: number;
  balance_every: number;
  holds_cells: boolean;
  limits_unloads: boolean;
}

/** See series.rs. */
interface Point {
  ticks: number;
  phase_ms: [number, number, number];
  witnesses: number;
  deferring_witnesses: number;
  bytes: number;
  packets: number;
  lost_packets: number;
  largest_packet: number;
  staleness_ticks: (number | null)[];
  busiest_load: number;
  busiest_load_found: number | null;
  mean_load: number;
  loads: number[];
  handoffs: number;
  ghosts: number;
  chunk_loads: number;
  chunk_unloads: number;
  chunks_queued: number;
  unload_backlog: number;
}

/** See evidence.rs. */
type Trouble = { ticks: number; sum: number; peak: number; at_end: number };

interface Evidence {
  deferred: Trouble;
  queued: Trouble;
  unload_backlog: Trouble;
  uneven: Trouble;
  overloaded: Trouble;
  uneven_because: Record<string, number>;
  peak_total_load: number;
  reshape_waits: boolean;
}

interface Overview {
  summary: Summary;
  setup: Setup;
  sampling: { grid: { steps_per_unit: number }; entity_share: number };
  series: { ticks_per_point: number; budget: number; points: Point[]; peaks: Point };
  evidence: Evidence;
  opening: Pick<Snapshot, "cells" | "splits"> | null;
  snapshot_ticks: number[];
  reshape_count: number;
  first_reshape_ticks: number[];
  witnesses: { key: number; id: string; ticks: Pair }[];
}

type ChunkState = "loaded" | "loading" | "queued" | "unloading";

interface Cell {
  id: number;
  rect: Rect;
  entities: number;
  ghosts: number | null;
  load: number;
  bounds: { required: Rect; interest: Rect; loaded: Rect | null } | null;
  chunks: {
    loaded: number;
    loading: number;
    queued: number;
    runs: [x: number, y: number, length: number, state: ChunkState][];
    is_cut_short: boolean;
  } | null;
}

interface Decision {
  tick: number;
  from: number;
  to: number;
  grows: "lower" | "upper" | null;
  objective: string;
  entity_limit: number | null;
  chunk_limit: number | null;
  constraint: string | null;
  constrained_by: number | null;
  explanation: string;
}

interface Split {
  id: number;
  axis: "x" | "y";
  position: number;
  rect: Rect;
  decision: Decision | null;
  last_move: Decision | null;
  made_on: number | null;
}

type Reshape = { tick: number; rect: Rect; explanation: string };

/** See viewpoints.rs. */
interface Viewpoint {
  index: number;
  position: Pair;
  radius: number;
  boost: number;
  cone: { heading: number; opening: number; hysteresis: number } | null;
}

/** See views.rs. Positions are in grid steps. */
interface View {
  key: number;
  cell: number;
  position: Pair;
  radius: number;
  hysteresis: number;
  viewpoints: Viewpoint[];
  budget: number;
  bytes: number;
  lost: boolean;
  counts: Record<"rows" | "in_view" | "waiting_to_enter" | "enters" | "updates" | "leaves", number>;
  rows: Record<"step" | "flags" | "staleness" | "error_x" | "error_y", number[]> & {
    reasons: Record<string, number[]>;
  };
}

interface Snapshot {
  tick: number;
  entities: number;
  dots: { x: number[]; y: number[] };
  cells: Cell[];
  splits: Split[];
  reshapes: { made: Reshape | null; waiting: Reshape | null };
  seen: { id: string[]; x: number[]; y: number[]; gone: number[] };
  views: View[];
}

type Status = "enter" | "update" | "leave" | "lost" | "stale" | "current" | "pending";

/** One entity as one witness has it, in world units. */
interface Row {
  id: string;
  status: Status;
  /** The status in words, which also tell of a lost packet. */
  label: string;
  /** Why it is in view, unless that is the witness's radius. */
  reason?: string;
  /** Null after a despawn, like `distance`. */
  position: Pair | null;
  distance: number | null;
  /** Null if the client does not hold it. */
  staleness: number | null;
  error: Pair;
}

/** A witness's `id` is its key. */
type Choice = { kind: "witness" | "split" | "cell"; id: number };
type Layer = "entities" | "witnesses" | "cells" | "ghosts" | "bounds" | "chunks";
/** The name of a variable in theme.css. */
type Tint = string;
type Pen = CanvasRenderingContext2D;
type Stroke = { tint: Tint; width: number; dash?: number[] };
/** A finding with advice is a concern. The advice names the cause, and what to change. */
type Finding = { headline: string; detail?: string; advice?: string };

interface Line extends Stroke {
  /** A line without one stays out of the legend. */
  label?: string;
  value: (point: Point) => number | null;
}

interface Chart {
  title: string;
  unit: string;
  lines: Line[];
  /** Lets a few outliers run off the top, so that the rest can be read. The peak is then given. */
  clipsPeaks?: boolean;
  /** Draws means of neighbouring points, where single ones would be a blur. */
  isJagged?: boolean;
}
