//! The workloads that `uvio-compare` lacks. Those in `portable/` are compiled three times, as a
//! module of `runtimes::native`, `runtimes::tokio` and `runtimes::facade`.

pub mod certificate;
pub mod sleeping;
