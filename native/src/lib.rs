//! The inner loops of bsgen's searches.

pub mod sbox;

#[cfg(feature = "python")]
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::sbox::python::SboxSearch;
}
