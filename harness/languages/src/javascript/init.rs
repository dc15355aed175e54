//! Adding the harness to an npm project.

use std::path::Path;

use driftless_core::error::Result;
use driftless_core::program::PROGRAM;
use driftless_core::project::git::Repository;
use driftless_core::verdict::results::Results;

use super::packages::Package;
use super::runtime::KNOWN;
use crate::cargo::init::{self, Draft, LibraryOrigin, workflow};

const ADAPTER: &str = include_str!("../../templates/javascript/main.ts");
const SCENARIO: &str = include_str!("../../templates/init/first.json");
const WORKFLOW: &str = include_str!("../../templates/javascript/workflow.yml");
const FROM_CARGO: &str = include_str!("../../templates/javascript/from-cargo.yml");
const FROM_NPM: &str = include_str!("../../templates/javascript/from-npm.yml");
/// One for each of the three engines that players have, and the server's.
const PLATFORMS: [&str; 4] = ["host", "chromium", "firefox", "bun"];

/// `root` has a `package.json`. Writes all of it, or nothing.
pub fn add_harness(
    root: &Path,
    origin: impl FnOnce(&Path) -> Result<LibraryOrigin>,
) -> Result<Results> {
    let golden = init::free_golden(root)?;
    let top = Repository::around(root)?.map_or(root.to_owned(), |it| it.top().to_owned());
    let text = match super::package::is_installed() {
        true => workflow::placed(
            &WORKFLOW
                .replace("@INSTALL@\n", FROM_NPM)
                .replace("run: driftless", "run: npx --no driftless"),
            &top,
            root,
        ),
        false => workflow::fill(
            &WORKFLOW.replace("@INSTALL@\n", FROM_CARGO),
            &top,
            root,
            &origin(&top)?,
        ),
    };
    let name = init::simulation_name(&Package::in_folder(root)?.name.unwrap_or_default());
    let mut draft = Draft::default();
    draft.add(golden.join("main.ts"), ADAPTER.replace("@NAME@", &name));
    draft.add(
        golden.join("scenarios/first.json"),
        SCENARIO.replace("@NAME@", &name),
    );
    init::add_platforms(&mut draft, root, KNOWN, &PLATFORMS)?;
    init::add_attributes(&mut draft, root)?;
    draft.add(workflow::path(&top, root), text);
    let next = format!(
        "next, put your game in golden/main.ts, and run\n{PROGRAM} platforms install\n\
         {PROGRAM} check\n{PROGRAM} bless\nthen commit everything, with your lock file"
    );
    Ok(Results::from(draft.apply(root, || Ok(()))?).and(Results::note(next)))
}
