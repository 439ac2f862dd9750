//! Real faults, on nodes in network namespaces, under real mounts. docs/faults.md lists what each has to show.

mod damage;
mod overload;
mod pressure;
mod silence;
mod site;
mod soak;
mod space;
