// The shapes of what the API returns. Messages are in protobuf's JSON mapping, in which a 64-bit
// number is a string and a field with its default value is left out.

/** @typedef {Record<string, unknown>} Fields */
/** @typedef {{id: string, name: string, input?: Fields, claimedBy?: string}} Task */

/**
 * @typedef {object} Instance
 * @property {string} id
 * @property {string} definition
 * @property {number} version
 * @property {string} revision
 * @property {string} status
 * @property {string} [statusReason]
 * @property {string[]} [states]
 * @property {string} transitionTime
 * @property {Fields} [variables]
 * @property {Record<string, {stacks: number, expireTime?: string}>} [tagDetails]
 * @property {Task[]} [tasks]
 * @property {{name: string, dueTime?: string}[]} [timers]
 * @property {string[]} [allowedEvents]
 * @property {boolean} [accepting]
 * @property {string} [parent]
 * @property {string[]} [children]
 */

/**
 * @typedef {object} Cause
 * @property {string} kind
 * @property {string} [name]
 * @property {Fields} [data]
 * @property {string} [sender]
 * @property {string} [caller]
 * @property {string} [detail]
 */

/**
 * @typedef {object} Change
 * @property {string} definition
 * @property {number} version
 * @property {string} revision
 * @property {string} changeTime
 * @property {Cause} cause
 * @property {string[]} [exited]
 * @property {string[]} [entered]
 * @property {string[]} [states]
 * @property {{name: string, params?: Fields}[]} [actions]
 * @property {Task[]} [startedTasks]
 * @property {string[]} [cancelledTaskIds]
 * @property {{name: string, failed?: boolean}[]} [completedTasks]
 * @property {Record<string, {stacks?: number}>} [tagDetails]
 * @property {string[]} [addedTags]
 * @property {string[]} [removedTags]
 * @property {Fields} [variables]
 * @property {string} status
 * @property {boolean} [deleted]
 * @property {{message: string}} [refusal] If set, the event was not applied and nothing changed.
 */

/** @typedef {{reasons?: string[], exact?: boolean, doubt?: string}} Explanation */

/**
 * One version of a definition. Its states are in document order, from the root.
 * @typedef {object} Machine
 * @property {string} name
 * @property {number} version
 * @property {string} fingerprint Differs whenever the rest does, but for the rollout.
 * @property {Rollout} [rollout]
 * @property {boolean} withdrawn Whether it is a canary that was rolled back or replaced.
 * @property {string} kind
 * @property {string[]} events
 * @property {State[]} states
 * @property {{source: number, target: number, triggers: string}[]} arrows Only of a statechart.
 */

/**
 * @typedef {object} State
 * @property {string} name
 * @property {string} path Empty for the root, and for a behavior tree's nodes that cannot run.
 * @property {number} parent
 * @property {boolean} parallel
 * @property {boolean} [history]
 * @property {number[]} [initial]
 */

/** @typedef {{from: string, to: string, rate: number}} Move From leaf to leaf, and how many a second. */

/**
 * The instances of one definition, or of one of its versions.
 * @typedef {object} Fleet
 * @property {string} name
 * @property {number} version 0 for all of them.
 * @property {Fleet[]} versions Oldest first.
 * @property {number} total
 * @property {Map<string, number>} byStatus
 * @property {Map<string, number>} byState
 * @property {Map<string, number>} byTag
 * @property {boolean} ratesWithheld Whether the server keeps them from this token.
 * @property {Move[]} moves
 * @property {number} [eventRate]
 * @property {number} [transitionRate]
 */

/**
 * @typedef {object} Token
 * @property {string} [name]
 * @property {string} role
 * @property {{definitions?: string[], idPrefixes?: string[]}} [scope]
 */

/** @typedef {{stableVersion: number, canaryVersion: number, percent: number}} Rollout */

/**
 * @typedef {object} DefinitionStats
 * @property {string} name
 * @property {number} [version]
 * @property {DefinitionStats[]} [versions]
 * @property {boolean} [countersWithheld]
 * @property {Record<string, string>} [byStatus]
 * @property {Record<string, string>} [byState]
 * @property {Record<string, string>} [byTag]
 * @property {Record<string, string>} [events]
 * @property {{from: string, to: string, count: string}[]} [transitions]
 */

export {};
