//! The build stage: compiles the golden package for each platform, all from the same source.

mod additions;
mod cargo;
mod engine;
mod features;
mod freshness;
mod inputs;
mod instrument;
pub mod launcher;
pub mod mirror;
mod native;
pub mod node;
pub mod recipe;
mod rustflags;
mod settings;
mod shared;
pub(crate) mod shim;
pub(crate) mod store;

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::SystemTime;

use driftless_core::error::{Error, Result};
use driftless_core::language::{BuildKind, Engine, Say};
use driftless_core::os::files;

use crate::cargo::build::recipe::Recipe;
use crate::cargo::lockfile;
use crate::cargo::workspace::{CargoWorkspace, SourceState};
use cargo::Reuse;
pub use engine::of_binary;
pub(crate) use engine::without_cargos;
pub use features::check_features;
use inputs::Inputs;
pub(super) use instrument::LINK_EXTENSION;
pub use instrument::wrap_rustc;
use settings::Settings;

/// Builds the golden binary for each recipe, and answers in the same order.
pub fn build(
    workspace: &CargoWorkspace,
    recipes: &[Recipe],
    kind: BuildKind,
    say: Say<'_>,
) -> Vec<Result<Engine>> {
    build_from_one_source(workspace, |reuse| {
        build_once(workspace, recipes, kind, reuse, say)
    })
    .unwrap_or_else(|error| vec![Err(error); recipes.len()])
}

/// The engines of one round of builds, and all that they were built from.
struct Round {
    engines: Vec<Result<Engine>>,
    inputs: Inputs,
}

/// Builds a second time if a file was saved meanwhile. Fails if the source changes even then, or is
/// no longer that of the workspace's first build.
fn build_from_one_source(
    workspace: &CargoWorkspace,
    build: impl Fn(Reuse) -> Round,
) -> Result<Vec<Result<Engine>>> {
    let check = |earlier: &SourceState, later: &SourceState| match earlier.changed_file(later) {
        None => Ok(()),
        Some(file) => Err(Error::Unable(format!(
            "the source changed while it was built ({}); run the command again",
            files::relative(file, &workspace.root)
        ))),
    };
    let attempt = |reuse| {
        let began = SystemTime::now();
        let Round { engines, inputs } = build(reuse);
        let source = SourceState::read(&inputs.files, inputs.in_folders(workspace), began);
        if let Some(first) = workspace.first_built.get() {
            check(first, &source)?;
        }
        Ok((engines, source))
    };
    lockfile::ensure(workspace)?;
    let (mut engines, mut source) = attempt(Reuse::Everything)?;
    if let Some(file) = source.saved_meanwhile() {
        tracing::debug!(?file, "saved during the build; building again");
        let earlier = source;
        (engines, source) = attempt(Reuse::Dependencies)?;
        // By contents this time, since a build script may write the same file on every run.
        check(&earlier, &source)?;
    }
    if engines.iter().any(Result::is_ok) {
        workspace.first_built.get_or_init(|| source);
    }
    Ok(engines)
}

fn build_once(
    workspace: &CargoWorkspace,
    recipes: &[Recipe],
    kind: BuildKind,
    reuse: Reuse,
    say: Say<'_>,
) -> Round {
    let settings = in_parallel(recipes, |recipe| Settings::of(workspace, recipe, kind));
    let mut distinct: Vec<&Settings> = Vec::new();
    for wanted in settings.iter().flatten() {
        if !distinct.contains(&wanted) {
            distinct.push(wanted);
        }
    }
    let first_is_built = OnceLock::new();
    let builds = in_parallel(&distinct, |&wanted| {
        let is_first = wanted == distinct[0];
        if !is_first && wanted.has_host_of(distinct[0]) && cargo::is_cold(workspace, wanted) {
            first_is_built.wait();
        }
        let sharing = recipes.iter().zip(&settings);
        let sharing = sharing.filter(|it| it.1.as_ref() == Ok(wanted));
        let names = Vec::from_iter(sharing.map(|it| it.0.platform.name.as_str())).join(", ");
        say(&format!("building {names}"));
        let built = cargo::compile(workspace, wanted, &names, reuse);
        if is_first {
            first_is_built.get_or_init(|| ());
        }
        (wanted, built)
    });
    let builds = HashMap::<_, _>::from_iter(builds);
    let mut inputs = Inputs::default();
    for built in builds.values().flatten() {
        inputs.merge(&built.inputs);
    }
    let engine = |(recipe, wanted): (&Recipe, &Result<Settings>)| {
        let wanted = wanted.as_ref().map_err(Clone::clone)?;
        engine::of_build(workspace, recipe, wanted, builds[wanted].clone()?)
    };
    let engines = recipes.iter().zip(&settings).map(engine).collect();
    Round { engines, inputs }
}

/// Maps `items` in order, a few at a time: each cargo fills the cores only in bursts, but a dozen
/// at once can exhaust memory. Not on rayon's threads, which would sit idle waiting for cargo.
fn in_parallel<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const AT_ONCE: usize = 4;
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().expect("taking an item does not panic").next();
    let work = || Vec::from_iter(std::iter::from_fn(next).map(|(index, item)| (index, job(item))));
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE.min(items.len()))
            .map(|_| scope.spawn(work))
            .collect();
        let done = workers.into_iter().map(|worker| worker.join());
        done.flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::path::Path;
    use std::time::SystemTime;

    use super::*;
    use crate::cargo::build::recipe::availability;
    use crate::platform::Platform;
    use driftless_core::os::{files, process};

    /// Builds a golden binary with this `main`, saved with a timestamp that never moves.
    fn engines(root: &Path, main: &str, platforms: &[&str]) -> Vec<Result<Engine>> {
        let write = |path: &str, text: &str| files::write(&root.join(path), text).unwrap();
        write("Cargo.toml", "[workspace]\nmembers = ['golden']");
        write(
            "golden/Cargo.toml",
            "[package]\nname = 'my-golden'\nedition = '2021'",
        );
        let locked = "version = 3\n[[package]]\nname = 'my-golden'\nversion = '0.0.0'";
        write("Cargo.lock", locked);
        write("golden/src/main.rs", &format!("fn main() {{ {main} }}"));
        let source = File::options()
            .write(true)
            .open(root.join("golden/src/main.rs"));
        source
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
        let workspace = CargoWorkspace::checkout(root, root.join("out")).unwrap();
        let platforms: Vec<_> = platforms
            .iter()
            .map(|text| Platform::parse("test", text).unwrap())
            .collect();
        let recipes: Vec<_> = availability(&workspace, &platforms)
            .unwrap()
            .into_iter()
            .map(Result::unwrap)
            .collect();
        build(&workspace, &recipes, BuildKind::Plain, &|_| ())
    }

    fn prints(engine: &Result<Engine>) -> String {
        process::text(engine.as_ref().unwrap().command()).unwrap()
    }

    #[test]
    fn an_edit_under_the_same_timestamp_is_built_and_spares_the_running_binary() {
        let dir = tempfile::tempdir().unwrap();
        let before = engines(dir.path(), r#"print!("one")"#, &[""]);
        let after = engines(dir.path(), r#"print!("two")"#, &[""]);
        assert_eq!([prints(&before[0]), prints(&after[0])], ["one", "two"]);
    }

    #[test]
    fn platforms_share_a_binary_only_if_they_compile_alike() {
        let dir = tempfile::tempdir().unwrap();
        let main = r#"print!("{} {}", cfg!(flag), std::env::var("PLANET").is_ok())"#;
        let built = engines(
            dir.path(),
            main,
            &["", "env.PLANET = 'Mars'", "rustflags = ['--cfg=flag']"],
        );
        assert_eq!(
            Vec::from_iter(built.iter().map(prints)),
            ["false false", "false true", "true false"]
        );
        let [host, env, flag] = [0, 1, 2].map(|index| built[index].as_ref().unwrap());
        assert_eq!(host.binary, env.binary);
        assert!(host.same_as(host) && !host.same_as(env) && !host.same_as(flag));
    }

    #[test]
    fn one_failed_build_leaves_the_others_standing() {
        let dir = tempfile::tempdir().unwrap();
        let main = r#"#[cfg(flag)] compile_error!("not here"); print!("ran")"#;
        let built = engines(dir.path(), main, &["rustflags = ['--cfg=flag']", ""]);
        assert!(
            built[0]
                .as_ref()
                .unwrap_err()
                .to_string()
                .contains("error: not here")
        );
        assert_eq!(prints(&built[1]), "ran");
    }

    #[test]
    fn parallel_jobs_answer_in_the_order_asked() {
        let numbers = Vec::from_iter(0..100);
        assert_eq!(in_parallel(&numbers, |&number| number), numbers);
    }
}
