export type { Trajectory } from './history/trajectory.js';
export type { TrajectoryViolation, UncheckedRule } from './offline/check-events.js';
export { checkTrajectory, type TrajectoryCheck, type TrajectoryOptions } from './offline/check-trajectory.js';
export { memoryStore } from './stores/memory.js';
