//! The front end: authenticates requests and routes them.
