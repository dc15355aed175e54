//! Running cargo, with each command in the debug log.

use std::process::{Command, Output};

use driftless_core::error::Result;
use driftless_core::os::process;

/// As [`process::output`].
pub(super) fn output(command: Command) -> Result<Output> {
    log(&command);
    process::output(command)
}

/// As [`process::text`].
pub(super) fn text(command: Command) -> Result<String> {
    log(&command);
    process::text(command)
}

fn log(command: &Command) {
    tracing::debug!(?command, "running cargo");
}
