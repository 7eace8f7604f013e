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
 */

/**
 * @typedef {object} Change
 * @property {string} revision
 * @property {string} changeTime
 * @property {{kind: string, name?: string, data?: Fields, sender?: string, detail?: string}} cause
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
 */

/**
 * One version of a definition. Its states are in document order, from the root.
 * @typedef {object} Machine
 * @property {string} name
 * @property {number} version
 * @property {string} fingerprint Differs whenever the rest does.
 * @property {string} kind
 * @property {string[]} events
 * @property {{name: string, path: string, parent: number, parallel: boolean}[]} states
 */

/**
 * The instances of one definition, over all its versions.
 * @typedef {object} Fleet
 * @property {string} name
 * @property {number} total
 * @property {Map<string, number>} byStatus
 * @property {Map<string, number>} byState
 * @property {Map<string, number>} byTag
 * @property {number} [eventRate]
 * @property {number} [transitionRate]
 */

/**
 * @typedef {object} DefinitionStats
 * @property {string} name
 * @property {Record<string, string>} [byStatus]
 * @property {Record<string, string>} [byState]
 * @property {Record<string, string>} [byTag]
 * @property {Record<string, string>} [events]
 * @property {{count: string}[]} [transitions]
 */

export {};
