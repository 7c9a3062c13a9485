// What the console reads and sends. The API's openapi.yaml says what each key means.

/**
 * @typedef {"admin" | "client" | "host"} Role
 * @typedef {{boxes: number, storage_bytes: number}} Resources
 * @typedef {{name: string, roles: Role[], quota: Resources, usage?: Resources, disabled?: boolean, created: string,
 *   credit: {earned: number, spent: number, balance: number}}} Account
 * @typedef {{name: string, token: string}} Token
 *
 * @typedef {"idle" | "loading" | "busy" | "paused"} BoxState
 * @typedef {{id: string, state: BoxState, instance?: string, owner?: string,
 *   attributes: {arch: string, numbers: Record<string, number> | null} | null}} Box
 * @typedef {{path: string, share: number, cycle_seconds: number}} AiredFile
 * @typedef {"up" | "counting" | "behind" | "silent" | "lost" | "drained" | "spare"} Health
 * @typedef {{shards: string, centre?: boolean, serves: string[], health: Health, silent_seconds: number, boxes: number, busy: number, load: number}} Cell
 * @typedef {{name: string, bitrate: number, boxes: number, no_signal: number, dark: boolean}} Channel
 * @typedef {Record<BoxState, number> & {audience: number, interval_seconds: number, settled: boolean, behind: boolean, arriving: number,
 *   broadcast: {bitrate: number, cycle_seconds: number, files: AiredFile[]}, cells: Cell[], channels: Channel[]}} Overview
 * @typedef {{instance: string, requested: number, size: number, loading: number}} InstanceSample
 * @typedef {Record<BoxState, number> & {time: string, heartbeat_rate: number, instances: InstanceSample[]}} Sample
 *
 * @typedef {{programs?: Record<string, string> | null, data?: string, needs_root?: boolean, pieces?: string[]}} Image
 * @typedef {Record<string, string>} Names
 * @typedef {InstanceSample & {image: Image, require?: string, expires?: string, created: string, leaving: number,
 *   suitable: number, released: boolean, owner?: string, job?: string, jobs?: string[], names?: Names, waits?: string, error?: string}} Instance
 *
 * @typedef {{program: string, args?: string[]}} Step
 * @typedef {{name?: string, file?: string, directory?: string, range?: {first: number, last: number}}} Input
 * @typedef {{name: string, values?: string[], range?: string}} Param
 * @typedef {{name: string, after?: string[], params?: Param[], input?: Input, inputs?: Input[], pre?: Step, post?: Step, format?: string, record_start?: string, chunk?: number,
 *   tasks?: number, auto_chunk?: boolean, image?: Image, args?: string[], literal_args?: boolean, env?: string[], tag?: boolean, require?: string,
 *   limits?: {time?: number, memory?: number}, retries?: number, quorum?: number}} BlockSpec
 * @typedef {{name?: string, size?: number, instance?: string, seed?: number, reuse?: boolean, names?: Names, blocks: BlockSpec[],
 *   plugins?: Record<string, Record<string, string> | null>}} JobSpec
 * @typedef {{image?: string[], with?: string[], roots?: string[], inputs?: string[], data?: string, hidden?: boolean,
 *   pre?: string[], post?: string[]}} Paths
 * @typedef {{spec: JobSpec, paths?: Paths[]}} Outline
 *
 * @typedef {{tasks: number, done: number, failed: number, resumed: number, running: number, retried: number, with_files?: number}} Progress
 * @typedef {Progress & {name: string, after?: string[], state: string, waits?: string,
 *   files?: {programs?: string[], data?: string, pre?: string, post?: string, inputs?: string[]}}} Block
 * @typedef {{block: string, task?: number, box: string, elapsed: number, runs: number, failed?: boolean,
 *   input?: string, params?: string[], file_bytes?: number, stderr?: string, stderr_dropped?: boolean}} Task
 * @typedef {{block: string, input: string, excerpt?: string, runs?: number, box?: string, exit_code: number,
 *   fault?: string, reason?: string, stderr?: string}} Failure
 * @typedef {Progress & {job: string, name?: string, owner?: string, state: "running" | "done" | "failed" | "cancelled",
 *   error?: string, seed?: number, submitted: string, finished?: string, boxes: number, boxes_used: number, makespan_seconds: number,
 *   tasks_per_second: number, stored_bytes: number, blocks?: Block[], failures?: Failure[]}} Job
 */

/**
 * @typedef {object} Visit One stay on a page.
 * @property {Account} account
 * @property {AbortSignal} signal Aborts when the page is thrown away, which a page with a filled form is not at once.
 * @property {string} id The job in the address, if any.
 * @property {URLSearchParams} query
 */

export {};
