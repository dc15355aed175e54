//! Setting a project and a machine up: `init`, installing platforms, and the CI matrix.

pub mod init;
mod install;
mod matrix;

pub use install::install;
pub use matrix::matrix;
