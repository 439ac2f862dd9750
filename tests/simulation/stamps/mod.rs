//! Several stamps: the location service, replication between them, and clients whose account moves. Also a stamp whose
//! own nodes move.

mod addresses;
mod following;
mod location;
mod shipping;
