//! The partition layer: ordered key ranges with transactions, kept in streams.
