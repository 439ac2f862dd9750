//! The object layer: accounts, blobs, tables and queues as rows.
