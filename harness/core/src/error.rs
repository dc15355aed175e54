//! Why a command stopped before it had a verdict.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Each kind has its own exit code. A message says what failed, where, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// Bad usage or bad input.
    #[error("{0}")]
    Input(String),
    /// Could not check: a build failed, or something required is missing.
    #[error("{0}")]
    Unable(String),
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A failed file operation, as in `Error::io("write", path, error)`.
    pub fn io(verb: &str, path: &Path, error: impl Display) -> Self {
        Self::Unable(format!("cannot {verb} {}: {error}", path.display()))
    }
}
