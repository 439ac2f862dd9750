//! The mount: file system logic, and a kernel adapter over it.
