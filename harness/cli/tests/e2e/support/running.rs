//! Commands that a test goes on beside, and that must not outlive it.

use std::process::{Child, Command, Stdio};

use super::Ran;

/// Killed when it is dropped, so that it does not outlive a test that fails.
pub(crate) struct Running(Option<Child>);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        Self(Some(child.unwrap()))
    }

    pub(crate) fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub(crate) fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().ok();
            child.wait().ok();
        }
    }
}

/// Kills this process's group once this process has ended, however it does. nextest gives each test
/// a group of its own, but kills that only when the test runs out of time.
pub(super) fn end_group_with_this_process() {
    let script = format!("read -r _; kill -s KILL -- -{}", std::process::id());
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).stdin(Stdio::piped());
    // The shell reads until the system closes the pipe.
    std::mem::forget(
        shell
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
}
