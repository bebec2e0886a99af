//! The inner loops of bsgen's searches.

#[cfg(feature = "python")]
#[pyo3::pymodule]
mod _native {}
