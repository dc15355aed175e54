//! Starting an engine so that its writes reach no real file, however it makes them.
//!
//! | When | The process gets |
//! |---|---|
//! | No engine of this command has written yet | The real files, and a guard that lets it only read |
//! | Else, with mount namespaces | Overlays over the real folders, in `layers` |
//! | Else, and always outside Linux | A private copy, in `copy` |
//!
//! The guard holds a process at a write that its sandbox has no place for. Every later sandbox has
//! one, so the process is started again.

#[cfg(target_os = "linux")]
mod caller;
mod copy;
#[cfg(target_os = "linux")]
mod guard;
#[cfg(target_os = "linux")]
mod layers;
mod places;
#[cfg(target_os = "linux")]
mod system_calls;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use self::copy::PrivateCopy;
pub use self::copy::{check_real_files, distrust_copies};
pub use self::places::{HOMES, is_place};
use super::process::lock;
use super::scratch::ScratchFolder;
use crate::error::{Error, Result};
use crate::os::process;

/// Where the guard has seen this command's engines write.
static WANTED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Files that a process sees in place of the real ones, or has left so.
#[derive(Clone, Debug, Default)]
pub struct Overlay {
    /// Each real path, and the file or folder that stands in for it. With none, it is absent.
    pub files: Vec<(PathBuf, Option<PathBuf>)>,
    /// They hold those that stand in.
    pub folders: Vec<Arc<ScratchFolder>>,
}

/// What a process has made, changed or removed. If there is any, it is set when the sandbox is dropped.
pub type Written = Arc<OnceLock<Overlay>>;

/// A process to start. Its current folder is the root of its workspace.
pub struct Request {
    command: Command,
    files: Overlay,
    scratch: PathBuf,
}

/// Drop it after its process has ended.
pub struct Sandbox {
    guard: Option<Guard>,
    /// [`WANTED`], as it was when this was made.
    wanted: BTreeSet<PathBuf>,
    view: View,
    pub written: Written,
}

enum View {
    #[cfg(target_os = "linux")]
    Layers(layers::Layers),
    ReadOnly,
    Copy(Box<PrivateCopy>),
}

type Start<'a, T> = &'a (dyn Fn(Command) -> Result<T> + Sync);

/// Watches a process and all that it starts. Once it has ended, all their writes fail.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Guard {
    refusal: Arc<OnceLock<Refusal>>,
    /// Closing the pipe ends the thread.
    thread: Option<(PipeWriter, JoinHandle<BTreeSet<PathBuf>>)>,
}

impl Guard {
    /// Gives the paths that it has let the process change, unless its thread has failed.
    fn end(&mut self) -> Option<BTreeSet<PathBuf>> {
        let (pipe, thread) = self.thread.take()?;
        drop(pipe);
        thread.join().ok()
    }
}

/// A write that the guard has held back.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Refusal {
    path: PathBuf,
    /// The file if it exists, and else its folder.
    place: PathBuf,
}

impl Refusal {
    fn error(&self) -> Error {
        Error::Unable(format!(
            "the engine tried to write {}, which this system can only refuse; have it write by a \
             path from its current, home or temporary folder, or allow user namespaces",
            self.path.display()
        ))
    }
}

impl Sandbox {
    /// Has `start` start the command, in the cheapest sandbox that will do.
    pub fn start<T: Send>(request: &Request, start: Start<'_, T>) -> Result<(Self, T)> {
        let mut wanted = lock(&WANTED).clone();
        // Wine's server opens a program's files, and one that runs outside would serve the real prefix.
        wanted.extend(request.wine_prefix());
        let (view, guard, started) = View::start(request, &wanted, start)?;
        let written = Written::default();
        Ok((
            Self {
                guard,
                wanted,
                view,
                written,
            },
            started,
        ))
    }

    /// Runs a command on this terminal, such as a debugger. That cannot be started again unasked, so
    /// it gets its places at once.
    pub fn attend(request: &Request) -> Result<ExitStatus> {
        lock(&WANTED).extend(request.usual_places());
        let unable = |error| Error::io("run", request.command.get_program().as_ref(), error);
        let (sandbox, mut child) = Self::start(request, &|mut it| it.spawn().map_err(unable))?;
        loop {
            if let Some(refusal) = sandbox.refusal() {
                child.kill().and_then(|()| child.wait()).ok();
                return Err(refusal.error());
            }
            match child.try_wait().map_err(unable)? {
                Some(status) => return Ok(status),
                None => std::thread::sleep(Duration::from_millis(25)),
            }
        }
    }

    fn refusal(&self) -> Option<&Refusal> {
        self.guard.as_ref()?.refusal.get()
    }

    /// Whether the process is held at a write that a new sandbox would have a place for. It is an
    /// error if none would.
    pub fn is_outgrown(&self) -> Result<bool> {
        let Some(refusal) = self.refusal() else {
            return Ok(false);
        };
        if self.wanted.contains(&refusal.place) {
            return Err(refusal.error());
        }
        tracing::debug!(?refusal, "the engine writes");
        lock(&WANTED).insert(refusal.place.clone());
        Ok(true)
    }

    /// The real path for one that the process has reported.
    pub fn real(&self, path: &Path) -> PathBuf {
        match &self.view {
            View::Copy(copy) => copy.real(path),
            _ => path.to_owned(),
        }
    }
}

impl View {
    #[cfg(target_os = "linux")]
    fn start<T: Send>(
        request: &Request,
        wanted: &BTreeSet<PathBuf>,
        start: Start<'_, T>,
    ) -> Result<(Self, Option<Guard>, T)> {
        let mut command = request.command();
        let (view, private) =
            if guard::works() && wanted.is_empty() && request.files.files.is_empty() {
                (Self::ReadOnly, guard::Private::Folders(Vec::new()))
            } else if let Some(layers) = layers::Layers::make(request, wanted, &mut command)? {
                let private = layers.private();
                (Self::Layers(layers), private)
            } else {
                let copy = PrivateCopy::make(request, wanted, guard::works(), &mut command)?;
                let private = guard::Private::Folders(
                    [vec![copy.top.clone()], shared_folders(request)].concat(),
                );
                (Self::Copy(Box::new(copy)), private)
            };
        let (guard, started) = guard::watched(private, || start(command))?;
        Ok((view, guard, started))
    }

    #[cfg(not(target_os = "linux"))]
    fn start<T: Send>(
        request: &Request,
        wanted: &BTreeSet<PathBuf>,
        start: Start<'_, T>,
    ) -> Result<(Self, Option<Guard>, T)> {
        let mut command = request.command();
        let copy = PrivateCopy::make(request, wanted, false, &mut command)?;
        Ok((Self::Copy(Box::new(copy)), None, start(command)?))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let changed = self.guard.as_mut().and_then(Guard::end);
        let (mut files, folder) = match std::mem::replace(&mut self.view, View::ReadOnly) {
            #[cfg(target_os = "linux")]
            View::Layers(layers) => (layers.written(), layers.folder),
            View::ReadOnly => return,
            View::Copy(copy) => copy.give_back(changed),
        };
        if !files.is_empty() {
            files.sort();
            let folders = vec![folder];
            self.written.get_or_init(|| Overlay { files, folders });
        }
    }
}

impl Request {
    pub fn new(command: Command, mut files: Overlay, scratch: &Path) -> Self {
        for (path, _) in &mut files.files {
            *path = super::files::locate(path).unwrap_or(path.clone());
        }
        let scratch = scratch.to_owned();
        Self {
            command,
            files,
            scratch,
        }
    }

    fn root(&self) -> PathBuf {
        let root = self.command.get_current_dir().unwrap_or(".".as_ref());
        dunce::canonicalize(root).unwrap_or(root.to_owned())
    }

    /// The folder that a variable names to the process.
    fn folder(&self, name: &str) -> Option<PathBuf> {
        let value = process::variable(&self.command, name).map(PathBuf::from);
        let value = value.or_else(|| (name == "TMPDIR").then(std::env::temp_dir))?;
        dunce::canonicalize(&value)
            .ok()
            .or(Some(value))
            .filter(|it| it.is_absolute())
    }

    fn wine_prefix(&self) -> Option<PathBuf> {
        process::pinned(&self.command, places::WINE).and_then(|_| self.folder(places::WINE))
    }

    fn usual_places(&self) -> impl Iterator<Item = PathBuf> {
        let named = ["HOME", "TMPDIR"].map(|name| self.folder(name));
        named.into_iter().flatten().chain([self.root()])
    }

    /// `Command` is not `Clone`.
    fn command(&self) -> Command {
        let mut command = Command::new(self.command.get_program());
        command
            .args(self.command.get_args())
            .current_dir(self.root());
        for (name, value) in self.command.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Where programs meet, whatever the variables say: shared memory, and the sockets of Wine's server.
#[cfg(target_os = "linux")]
fn shared_folders(request: &Request) -> Vec<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let folders = [
        format!("/tmp/.wine-{user}"),
        format!("/run/user/{user}/wine"),
    ];
    let made = |it: &&String| {
        matches!(
            rustix::fs::mkdir(*it, 0o700.into()),
            Ok(()) | Err(rustix::io::Errno::EXIST)
        )
    };
    let folders = folders.iter().filter(|_| request.wine_prefix().is_some());
    let memory = Some(PathBuf::from("/dev/shm")).filter(|it| !request.root().starts_with(it));
    folders
        .filter(made)
        .map(PathBuf::from)
        .chain(memory)
        .collect()
}

/// Puts a copy of a file or an empty folder at `to`, with its mode and its time. The standard
/// library clones a file where the file system can.
fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_dir() && to.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return Ok(());
    }
    super::scratch::remove(to)?;
    if metadata.is_dir() {
        fs::create_dir(to)
    } else if metadata.is_symlink() {
        symlink::symlink_auto(from.read_link()?, to)
    } else if metadata.is_file() {
        fs::copy(from, to)?;
        let mut options = fs::File::options();
        // Windows keeps the time by itself, and would want the file open for writing.
        let timed = options
            .read(true)
            .open(to)?
            .set_modified(metadata.modified()?);
        timed.or_else(|error| if cfg!(windows) { Ok(()) } else { Err(error) })
    } else {
        Ok(())
    }
}
