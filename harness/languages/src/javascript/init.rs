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
/// One for each of the three engines that players have, and the server's.
const PLATFORMS: [&str; 4] = ["host", "chromium", "firefox", "bun"];

/// `root` has a `package.json`. Writes all of it, or nothing.
pub fn add_harness(
    root: &Path,
    origin: impl FnOnce(&Path) -> Result<LibraryOrigin>,
) -> Result<Results> {
    let golden = init::free_golden(root)?;
    let top = Repository::around(root)?.map_or(root.to_owned(), |it| it.top().to_owned());
    let origin = origin(&top)?;
    let name = simulation_name(&Package::in_folder(root)?.name.unwrap_or_default());
    let mut draft = Draft::default();
    draft.add(golden.join("main.ts"), ADAPTER.replace("@NAME@", &name));
    draft.add(
        golden.join("scenarios/first.json"),
        SCENARIO.replace("@NAME@", &name),
    );
    init::add_platforms(&mut draft, root, KNOWN, &PLATFORMS)?;
    init::add_attributes(&mut draft, root)?;
    let text = workflow::fill(WORKFLOW, &top, root, &origin);
    draft.add(workflow::path(&top, root), text);
    let next = format!(
        "next, put your game in golden/main.ts, and run\n{PROGRAM} platforms install\n\
         {PROGRAM} check\n{PROGRAM} bless\nthen commit everything, with your lock file"
    );
    Ok(Results::from(draft.apply(root, || Ok(()))?).and(Results::note(next)))
}

/// A package's name without its scope, in the letters that a simulation's name may have.
fn simulation_name(package: &str) -> String {
    let bare = package.rsplit('/').next().unwrap_or_default();
    let words = bare.split(|it: char| !it.is_alphanumeric() && it != '_');
    match Vec::from_iter(words.filter(|it| !it.is_empty())).join("-") {
        name if name.is_empty() => "game".to_owned(),
        name => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_package_gives_a_name_that_a_simulation_may_have() {
        let names = ["@studio/idle.js", "a---b", "\"", ""].map(simulation_name);
        assert_eq!(names, ["idle-js", "a-b", "game", "game"]);
    }
}
