/**
 * The daemon's answers, as docs/api.md describes them.
 *
 * @typedef {{code: string, message: string}} Problem
 * @typedef {[x: number, y: number, width: number, height: number]} Box
 * @typedef {Record<string, string | number | boolean | string[] | null>} Options
 * @typedef {{name: string, role: string, threshold: number}} Recogniser
 *
 * @typedef {object} Face
 * @property {Box} box
 * @property {string} action
 * @property {string} verdict
 * @property {Record<string, number>} similarity
 * @property {Record<string, number>} similarity_before
 * @property {number | null} ssim
 * @property {number} frame
 *
 * @typedef {object} Search
 * @property {string} name
 * @property {boolean} in_loss
 * @property {number} threshold
 * @property {number} hamming_distance
 * @property {number} references
 * @property {number} retrieved_before
 * @property {number} retrieved_after
 *
 * @typedef {object} AttributePrivacy
 * @property {number} population
 * @property {number} k_anonymity
 * @property {number} l_diversity
 * @property {number} entropy_l_diversity
 * @property {number} t_closeness
 * @property {number} epsilon
 *
 * @typedef {object} Job
 * @property {string} id
 * @property {number} created
 * @property {string} state
 * @property {string | null} stage
 * @property {number} progress
 * @property {string} source
 * @property {string | null} name
 * @property {string | null} site
 * @property {string | null} input
 * @property {string | null} output
 * @property {Options} options
 * @property {string} status
 * @property {boolean} skipped
 * @property {string} summary
 * @property {Face[]} faces
 * @property {boolean} faces_searched
 * @property {{verdict: string, models: Search[]} | null} retrieval
 * @property {AttributePrivacy | null} [attribute_privacy]
 * @property {Recogniser[]} models
 * @property {string[]} removed_metadata
 * @property {string | null} format
 * @property {number | null} ssim
 * @property {number | null} psnr
 * @property {string[]} warnings
 * @property {Problem | null} error
 *
 * @typedef {object} Settings
 * @property {Options} defaults
 * @property {string} preset
 * @property {boolean} review
 * @property {boolean} neutral_names
 * @property {Record<string, string>} sites
 * @property {string[]} accepted_reasons
 * @property {number | null} retention_days
 * @property {string} device
 * @property {string | null} models
 * @property {string | null} index
 *
 * @typedef {{defaults: Options, reasons: Record<string, string>, attributes: string[]}} Rules
 *
 * @typedef {object} Folder
 * @property {string} path
 * @property {string | null} out
 * @property {Options} options
 * @property {number} settle
 * @property {string | null} synced
 * @property {Problem | null} problem
 * @property {number} waiting
 * @property {Record<string, number>} counts
 *
 * @typedef {{id: string, name: string, code: string, confirmed: boolean, created: number}} Pairing
 * @typedef {{worker: string, device: string | null, queued: number, paused: boolean, problem: Problem | null}} Status
 * @typedef {{name: string, role: string, source: string, licence: string, bytes: number, state: string}} Model
 * @typedef {{state: string, done: number, total: number, message: string | null}} Download
 */

export {};
