//! The stream layer: append-only, replicated extents.
