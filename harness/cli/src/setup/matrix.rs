//! Which of GitHub's hosted machines runs each platform.

use driftless_core::error::{Error, Result};
use driftless_core::model::target::{System, Triple};
use driftless_languages::platform::Platform;
use serde_json::json;

/// Each label and its host. The first that will do is taken.
const MACHINES: [(&str, Triple); 6] = [
    ("ubuntu-24.04", Triple("x86_64-unknown-linux-gnu")),
    ("ubuntu-24.04-arm", Triple("aarch64-unknown-linux-gnu")),
    ("windows-2025", Triple("x86_64-pc-windows-msvc")),
    ("windows-11-arm", Triple("aarch64-pc-windows-msvc")),
    ("macos-15", Triple("aarch64-apple-darwin")),
    ("macos-15-intel", Triple("x86_64-apple-darwin")),
];

/// A workflow's `strategy.matrix`, as one line of JSON.
pub(crate) fn matrix(platforms: &[Platform], shards: u8) -> Result<String> {
    let mut jobs = Vec::new();
    for platform in platforms {
        let name = &platform.name;
        let label = label(platform).ok_or_else(|| {
            Error::Input(format!(
                "platforms/{name}.toml: none of GitHub's machines can run it; \
                 give it a `runner` that works on Linux, or widen its `hosts`"
            ))
        })?;
        let job = |shard| json!({ "platform": name, "runner": label, "shard": shard });
        jobs.extend((1..=shards).map(job));
    }
    Ok(json!({ "include": jobs }).to_string())
}

/// A machine that runs the platform natively, or else one that emulates it.
fn label(platform: &Platform) -> Option<&'static str> {
    let mut machines = MACHINES.into_iter().filter(|(_, host)| {
        let is_listed = platform.hosts.iter().any(|name| name == host.0);
        (platform.hosts.is_empty() || is_listed)
            && (platform.apt.is_empty() || host.system() == System::Linux)
    });
    let target = platform.target.as_deref().map(Triple);
    let native = |(_, host): &(_, Triple)| target.is_none_or(|target| host.runs(target));
    let is_emulated = !platform.runner.is_empty() || target.is_some_and(Triple::is_for_node);
    let found = machines.clone().find(native);
    let found = found.or_else(|| machines.next().filter(|_| is_emulated));
    found.map(|(label, _)| label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use driftless_languages::platform::known;

    #[test]
    fn known_platforms_run_natively_where_they_can_and_else_on_linux() {
        for &(name, text) in known() {
            let expected = match name {
                "arm64" => "ubuntu-24.04-arm",
                "windows" => "windows-2025",
                "windows-arm64" => "windows-11-arm",
                "macos" => "macos-15",
                "macos-intel" => "macos-15-intel",
                _ => "ubuntu-24.04",
            };
            let platform = Platform::parse(name, text).unwrap();
            assert_eq!(label(&platform), Some(expected), "{name}");
        }
    }

    #[test]
    fn a_platform_that_no_machine_runs_is_an_error_and_not_left_out() {
        let bsd = Platform::parse("bsd", "target = 'x86_64-unknown-freebsd'").unwrap();
        let error = matrix(&[bsd], 1).unwrap_err();
        assert!(error.to_string().starts_with("platforms/bsd.toml: "));
    }
}
