//! What the adapter needs of its machine: a pipe to the CLI, a clock, and assets.

pub use system::read_asset;
pub(super) use system::{now, replies, requests};

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
mod system {
    use std::io::{self, Read, Write};
    use std::sync::LazyLock;
    use std::time::{Duration, Instant};

    pub(crate) fn requests() -> impl Read {
        io::stdin().lock()
    }

    /// A second handle to standard output. `Stdout` itself splits writes at line ends, and the engine
    /// may close it or hold its lock for good.
    #[cfg(any(unix, windows))]
    pub(crate) fn replies() -> io::Result<impl Write + Send> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        handle.map(std::fs::File::from)
    }

    /// WASI cannot copy a handle, but it has no other thread that could hold the lock.
    #[cfg(not(any(unix, windows)))]
    pub(crate) fn replies() -> io::Result<impl Write + Send> {
        Ok(io::stdout())
    }

    pub(crate) fn now() -> Duration {
        static BEGAN: LazyLock<Instant> = LazyLock::new(Instant::now);
        crate::guest::shim::unseen(|| BEGAN.elapsed())
    }

    /// Reads a file by its path from the workspace's root, on `web` too, where `std::fs` cannot. It is
    /// for adapters: a game that calls it does not load in a browser.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn read_asset(path: &str) -> io::Result<Vec<u8>> {
        std::fs::read(path)
    }
}

/// A browser's wasm has only what it imports. `docs/protocol.md` lists these for other hosts.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[allow(unsafe_code)]
mod system {
    use std::io::{self, Read, Write};
    use std::time::Duration;

    #[link(wasm_import_module = "./driftless.mjs")]
    extern "C" {
        fn driftless_read(into: *mut u8, room: usize) -> usize;
        fn driftless_write(bytes: *const u8, count: usize);
        fn driftless_now() -> f64;
        fn driftless_asset(path: *const u8, length: usize, into: *mut u8, room: usize) -> isize;
    }

    struct Pipe;

    impl Read for Pipe {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            // SAFETY: the host writes only inside the slice.
            Ok(unsafe { driftless_read(into.as_mut_ptr(), into.len()) })
        }
    }

    impl Write for Pipe {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            // SAFETY: the host only reads the slice.
            unsafe { driftless_write(bytes.as_ptr(), bytes.len()) };
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    pub(crate) fn requests() -> impl Read {
        Pipe
    }

    pub(crate) fn replies() -> io::Result<impl Write + Send> {
        Ok(Pipe)
    }

    pub(crate) fn now() -> Duration {
        // SAFETY: it touches no memory.
        Duration::from_secs_f64(unsafe { driftless_now() } / 1e3)
    }

    /// Reads a file by its path from the workspace's root.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn read_asset(path: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            // SAFETY: the host reads `path`, and writes only inside `bytes`.
            let size = unsafe {
                driftless_asset(path.as_ptr(), path.len(), bytes.as_mut_ptr(), bytes.len())
            };
            match usize::try_from(size).map_err(|_| io::ErrorKind::NotFound)? {
                size if size == bytes.len() => return Ok(bytes),
                size => bytes.resize(size, 0),
            }
        }
    }
}
