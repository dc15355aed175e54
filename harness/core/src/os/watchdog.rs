//! Killing the CLI's process groups if the CLI itself is killed, and so cannot.
//!
//! A shell reads the list of groups from a pipe, which the system closes however the CLI ends.
//! Linux's `PR_SET_PDEATHSIG` would miss what an engine or a runner starts, and macOS lacks it.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

/// Each line replaces the list. The last is empty unless the CLI died early.
const SCRIPT: &str = r#"groups=; while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done"#;

static SHELL: LazyLock<io::Result<Child>> = LazyLock::new(|| {
    Command::new("/bin/sh")
        .args(["-c", SCRIPT])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // In a group of its own, so that it survives a signal to the CLI's.
        .process_group(0)
        .spawn()
});
static GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

pub(super) fn watch(group: u32) {
    update(|groups| groups.insert(group));
}

/// Call it once the group is dead, since the system may give its id to another.
pub(super) fn forget(group: u32) {
    update(|groups| groups.remove(&group));
}

fn update(change: impl FnOnce(&mut BTreeSet<u32>) -> bool) {
    let mut groups = GROUPS.lock().unwrap_or_else(PoisonError::into_inner);
    change(&mut groups);
    let line = Vec::from_iter(groups.iter().map(u32::to_string)).join(" ") + "\n";
    // No verdict depends on the watchdog, so the command goes on without one.
    if let Err(error) = send(&line) {
        tracing::debug!(error, "there is no watchdog");
    }
}

fn send(line: &str) -> Result<(), String> {
    let shell = SHELL.as_ref().map_err(io::Error::to_string)?;
    let mut pipe = shell.stdin.as_ref().expect("piped above");
    pipe.write_all(line.as_bytes())
        .map_err(|error| error.to_string())
}
