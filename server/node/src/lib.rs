//! Assembles the layers into one node.
