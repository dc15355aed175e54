//! What the sandbox adds to one process, in a workspace with 2 GB of assets. Linux only.

#[allow(dead_code)]
#[path = "../tests/e2e/support/system.rs"]
mod system;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use driftless_core::os::sandbox::{Overlay, Request, Sandbox};

use system::{System, refuse};

/// Once the first few have warmed it up.
fn median_milliseconds(run: impl Fn()) -> f64 {
    let timed = |_| {
        let began = Instant::now();
        run();
        began.elapsed()
    };
    let mut all = Vec::from_iter((0..105).map(timed).skip(5));
    all.sort();
    all[all.len() / 2].as_secs_f64() * 1000.0
}

fn measure(root: &Path, name: &str, script: &str) {
    let command = || {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(root);
        command
    };
    let bare = median_milliseconds(|| assert!(command().status().unwrap().success()));
    let request = Request::new(command(), Overlay::default(), &root.join("target"));
    let inside = median_milliseconds(|| {
        loop {
            let start = |mut it: Command| Ok(it.spawn().unwrap());
            let (sandbox, mut child) = Sandbox::start(&request, &start).unwrap();
            while !sandbox.is_outgrown().unwrap() {
                if let Some(status) = child.try_wait().unwrap() {
                    return assert!(status.success());
                }
                std::thread::yield_now();
            }
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    });
    println!("{name}: {:.1} ms more than {bare:.1} ms", inside - bare);
}

fn main() {
    let writes = "echo > saves/slot";
    if let Some(root) = std::env::var_os("WITHOUT_NAMESPACES") {
        refuse(System::NoNamespaces);
        return measure(root.as_ref(), "writing, in a copy", writes);
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let root = folder.path();
    for name in ["assets", "saves"] {
        std::fs::create_dir(root.join(name)).unwrap();
    }
    for number in 0..2000 {
        std::fs::write(root.join(format!("assets/{number}")), vec![1; 1_000_000]).unwrap();
    }
    measure(root, "reading", ": < assets/0");
    measure(root, "writing, with overlays", writes);
    // A process finds out only once what the system has.
    let mut again = Command::new(std::env::current_exe().unwrap());
    assert!(
        again
            .env("WITHOUT_NAMESPACES", root)
            .status()
            .unwrap()
            .success()
    );
}
