//! Runs a command in the workspace as an engine is run, so that its writes reach no real file. The
//! line that `replay --debugger` prints begins with this.

use std::ffi::OsString;
use std::process::Command;

use driftless_core::error::Result;
use driftless_core::os::sandbox::{self, Overlay, Request, Sandbox};
use driftless_core::verdict::results::Results;

use super::Invocation;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Args {
    pub(super) fn run(&self, Invocation { workspace, .. }: &Invocation<'_>) -> Result<Results> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&workspace.root);
        let scratch = workspace.target_dir.join("driftless");
        let status = Sandbox::attend(&Request::new(command, Overlay::default(), &scratch))?;
        sandbox::check_real_files()?;
        std::process::exit(status.code().unwrap_or(1))
    }
}
