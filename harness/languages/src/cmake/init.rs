//! Adding the harness to a CMake project.

use std::path::Path;

use driftless_core::error::{Error, Result};
use driftless_core::program::PROGRAM;
use driftless_core::project::git::Repository;
use driftless_core::verdict::results::Results;

use super::tools::KNOWN;
use super::workspace::TARGET;
use crate::cargo::init::{self, Draft, LibraryOrigin, workflow};
use crate::platform::is_safe_name;

const PROJECT: &str = include_str!("../../templates/cmake/CMakeLists.txt");
const ADAPTER: &str = include_str!("../../templates/cmake/main.cpp");
const SCENARIO: &str = include_str!("../../templates/init/first.json");
/// Both compilers, both libraries and both levels of optimisation, and the machines that players have.
const PLATFORMS: [&str; 6] = ["host", "dev", "clang-libcxx", "arm64", "windows", "macos"];

/// `root` has a `CMakeLists.txt`, in which `library` is a target. Writes all of it, or nothing.
pub fn add_harness(
    root: &Path,
    library: Option<&str>,
    origin: impl FnOnce(&Path) -> Result<LibraryOrigin>,
) -> Result<Results> {
    let golden = init::free_golden(root)?;
    if let Some(name) = library.filter(|it| !is_safe_name(&it.replace([':', '+'], "-"))) {
        return Err(Error::Input(format!(
            "{name:?} is no name of a CMake target"
        )));
    }
    let top = Repository::around(root)?.map_or(root.to_owned(), |it| it.top().to_owned());
    let origin = origin(&top)?;
    let name = init::simulation_name(&root.file_name().unwrap_or_default().to_string_lossy());
    let link = library.map_or(String::new(), |it| format!(" {it}"));
    let mut draft = Draft::default();
    draft.add(
        golden.join("CMakeLists.txt"),
        PROJECT.replace("@LINK@", &link),
    );
    draft.add(golden.join("main.cpp"), ADAPTER.replace("@NAME@", &name));
    draft.add(
        golden.join("scenarios/first.json"),
        SCENARIO.replace("@NAME@", &name),
    );
    init::add_platforms(&mut draft, root, KNOWN, &PLATFORMS)?;
    init::add_attributes(&mut draft, root)?;
    draft.add(
        workflow::path(&top, root),
        workflow::of_matrix(&top, root, TARGET, &origin),
    );
    let next = format!(
        "next, link your game in golden/CMakeLists.txt, put it in golden/main.cpp, and run\n\
         {PROGRAM} platforms install\n{PROGRAM} check\n{PROGRAM} bless\nthen commit everything"
    );
    Ok(Results::from(draft.apply(root, || Ok(()))?).and(Results::note(next)))
}
