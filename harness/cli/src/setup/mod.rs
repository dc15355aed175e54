//! Setting CI up: its matrix, and what the releases need.

mod matrix;
mod releases;

pub(crate) use matrix::matrix;
pub(crate) use releases::install_releases;
