//! `driftless cmake-dir`.

use driftless_core::error::{Error, Result};
use driftless_core::progress::Progress;
use driftless_core::verdict::results::Results;
use driftless_languages::cmake::package;
use driftless_languages::platform::is_safe_name;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the path of the static library for this Rust target instead, and compile it if need be
    #[arg(long, value_name = "TARGET")]
    library: Option<String>,
}

impl Args {
    pub(super) fn run(&self, progress: &dyn Progress) -> Result<Results> {
        let path = match &self.library {
            None => package::folder()?,
            Some(target) if is_safe_name(target) => {
                package::library(target, false, &|it| progress.say(it))?
            }
            Some(target) => return Err(Error::Input(format!("{target:?} is no target's name"))),
        };
        Ok(Results {
            output: Some(package::spelt(&path)),
            ..Results::default()
        })
    }
}
