//! Tests across layers: the simulation, and stamps of real processes.
