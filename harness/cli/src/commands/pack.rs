//! `driftless npm-pack`.

use std::path::{Path, PathBuf};

use driftless_core::error::Result;
use driftless_core::progress::Progress;
use driftless_core::verdict::results::Results;
use driftless_languages::javascript::package;
use driftless_languages::platform::is_safe_name;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add this version's program for another system, as in darwin-arm64=FILE
    #[arg(long = "program", value_name = "SYSTEM=FILE", value_parser = program)]
    programs: Vec<(String, PathBuf)>,
}

fn program(text: &str) -> Result<(String, PathBuf), &'static str> {
    match text.split_once('=') {
        Some((system, file)) if is_safe_name(system) => Ok((system.to_owned(), file.into())),
        _ => Err("name the system as Node does, as in darwin-arm64=FILE"),
    }
}

impl Args {
    pub(super) fn run(&self, here: &Path, progress: &dyn Progress) -> Result<Results> {
        let archive = package::pack(here, &self.programs, &|it| progress.say(it))?;
        Ok(Results::change(archive.display(), "written"))
    }
}
