//! The GitHub workflow of a workspace.

use std::path::{Path, PathBuf};

use super::project::route;
use super::{LibraryOrigin, Project};

const TEMPLATE: &str = include_str!("../../../templates/init/workflow.yml");

/// `driftless`, and the workspace's folder if the repository may have others.
fn name(top: &Path, root: &Path) -> String {
    let folder = route(top, root);
    let words = folder.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    Vec::from_iter(["driftless"].into_iter().chain(words)).join("-")
}

pub(crate) fn path(top: &Path, root: &Path) -> PathBuf {
    let file = format!(".github/workflows/{}.yml", name(top, root));
    top.join(file)
}

pub(super) fn text(project: &Project, origin: &LibraryOrigin) -> String {
    of_matrix(&project.top, &project.root, "target", origin)
}

/// The one with a job for each platform. Builds go to the folder `target`.
pub(crate) fn of_matrix(top: &Path, root: &Path, target: &str, origin: &LibraryOrigin) -> String {
    let target = route(top, &root.join(target));
    fill(&TEMPLATE.replace("@TARGET@", &target), top, root, origin)
}

/// For the workspace at `root`, in the repository at `top`.
pub(crate) fn fill(template: &str, top: &Path, root: &Path, origin: &LibraryOrigin) -> String {
    let words = origin.install_arguments(root, top);
    let install = shlex::try_join(words.iter().map(String::as_str));
    let deciding = [route(top, &path(top, root))]
        .into_iter()
        .chain(origin.deciding_files(top));
    let deciding =
        Vec::from_iter(deciding.map(|it| format!("'{}'", it.replace('\'', "''")))).join(", ");
    placed(template, top, root)
        .replace("@DECIDING@", &deciding)
        .replace("@SOURCE@", &install.expect("arguments hold no NUL"))
}

/// Fills in all but where driftless comes from.
pub(crate) fn placed(template: &str, top: &Path, root: &Path) -> String {
    // YAML reads a JSON string as it is.
    let folder = serde_json::Value::from(route(top, root));
    template
        .replace("@NAME@", &name(top, root))
        .replace("@FOLDER@", &folder.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_workflow_is_the_one_that_init_writes() {
        let here = env!("CARGO_MANIFEST_DIR").as_ref();
        let mut project = Project::find(here, None, None).unwrap();
        project.top.clone_from(&project.root);
        let expected = text(&project, &LibraryOrigin::checkout(here).unwrap());
        assert_eq!(
            std::fs::read_to_string(path(&project.top, &project.root)).unwrap(),
            expected
        );
    }
}
