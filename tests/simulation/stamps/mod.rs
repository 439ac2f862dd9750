//! Several stamps: the location service, replication between them, and clients whose account moves.

mod following;
mod location;
mod shipping;
