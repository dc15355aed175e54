//! Running cargo, with each command in the debug log.

use std::process::{Command, Output};

use crate::error::Result;
use crate::os::process;

/// As [`process::output`].
pub(crate) fn output(command: Command) -> Result<Output> {
    log(&command);
    process::output(command)
}

/// As [`process::text`].
pub(crate) fn text(command: Command) -> Result<String> {
    log(&command);
    process::text(command)
}

fn log(command: &Command) {
    tracing::debug!(?command, "running cargo");
}
