//! Setting a project and a machine up: `init`, installing platforms, and the CI matrix.

pub(crate) mod init;
mod install;
mod matrix;

pub(crate) use install::install;
pub(crate) use matrix::matrix;
