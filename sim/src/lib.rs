//! Scenarios, trace reading, simulated networks and invariant checks for worldcell.
