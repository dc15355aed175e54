//! What every end-to-end test uses.

mod project;
mod ran;
mod running;
pub(crate) mod system;

use std::path::{Path, PathBuf};

use driftless_languages::cargo::CargoWorkspace;
use driftless_languages::cargo::build::recipe::availability;
use driftless_languages::platform::{Platform, known};
use driftless_languages::project::{find, toolchains};
use driftless_languages::{cmake, javascript};
use libtest_mimic::{Arguments, Trial};

pub(crate) use project::{Project, as_user, copy, driftless, git};
pub(crate) use ran::Ran;
pub(crate) use running::Running;

pub(crate) struct Test {
    pub(crate) name: String,
    /// Known platforms, with `c++:` before those of CMake, variables, or else programs on the PATH.
    pub(crate) needs: &'static [&'static str],
    pub(crate) body: Box<dyn FnOnce() + Send>,
}

/// Lists a module's tests, as in `tests![one, another needs "i686"]`.
macro_rules! tests {
    ($($test:ident $(needs $($need:literal)+)?),* $(,)?) => {
        pub(crate) fn tests() -> Vec<$crate::support::Test> {
            let module = module_path!().rsplit("::").next().unwrap();
            vec![$($crate::support::Test {
                name: format!("{module}::{}", stringify!($test)),
                needs: &[$($($need),+)?],
                body: Box::new($test),
            }),*]
        }
    };
}

/// This repository's root.
pub(crate) fn repository() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

pub(crate) fn template(name: &str) -> Option<&'static str> {
    known()
        .iter()
        .find(|known| known.0 == name)
        .map(|known| known.1)
}

fn is_at_hand(need: &str) -> bool {
    static WORKSPACE: std::sync::OnceLock<CargoWorkspace> = std::sync::OnceLock::new();
    let Some(text) = template(need) else {
        let others = [
            ("", "idle", javascript::KNOWN),
            ("c++:", "siege", cmake::KNOWN),
        ];
        for (prefix, example, known) in others {
            if let Some((name, text)) = known
                .iter()
                .find(|it| need.strip_prefix(prefix) == Some(it.0))
            {
                let example = find(&repository().join("harness/examples").join(example)).unwrap();
                let (tools, platform) = (toolchains(&example), Platform::parse(name, text));
                return tools.unwrap().availability(&[platform.unwrap()]).unwrap()[0].is_ok();
            }
        }
        return which::which(need).is_ok() || std::env::var_os(need).is_some();
    };
    let workspace = WORKSPACE.get_or_init(|| CargoWorkspace::find(&repository()).unwrap());
    let found = availability(workspace, &[Platform::parse(need, text).unwrap()]).unwrap();
    found[0].is_ok()
}

/// A test that lacks what it needs is shown as skipped, and fails in CI.
pub(crate) fn run(modules: impl IntoIterator<Item = Vec<Test>>) -> ! {
    let arguments = Arguments::from_args();
    if cfg!(unix) && std::env::var_os("NEXTEST").is_some() && !arguments.list {
        running::end_group_with_this_process();
    }
    let in_ci =
        std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    let trial = |Test { name, needs, body }: Test| {
        let is_chosen = arguments
            .filter
            .as_ref()
            .is_none_or(|filter| name.contains(filter));
        let lacking = needs.iter().find(|need| is_chosen && !is_at_hand(need));
        // A variable names what not every machine can have.
        let is_optional = needs
            .iter()
            .any(|it| it.starts_with("DRIFTLESS_") && !is_at_hand(it));
        let test = move || match lacking {
            Some(need) => Err(format!("{need} is not installed").into()),
            None => {
                body();
                Ok(())
            }
        };
        Trial::test(name, test).with_ignored_flag(lacking.is_some() && !in_ci || is_optional)
    };
    libtest_mimic::run(
        &arguments,
        modules.into_iter().flatten().map(trial).collect(),
    )
    .exit()
}
