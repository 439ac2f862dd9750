//! Several stamps: joining them, and clients whose account moves.

mod following;
mod joining;
