//! The command line of a storage stamp.
