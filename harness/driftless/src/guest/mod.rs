//! The adapter's side of the protocol: what `main!` runs.
//!
//! All but `rust` knows a simulation only through the traits in `game`.

mod companion;
#[cfg(feature = "coverage")]
mod coverage;
mod float_control;
#[allow(missing_docs)] // Hidden, as are `protocol` and `rust`.
mod game;
mod heap;
pub mod hooks;
mod host;
mod inputs;
mod output;
mod packed;
mod play;
#[doc(hidden)]
pub mod protocol;
mod rollback;
#[allow(missing_docs)]
mod rust;
mod shim;
pub(crate) mod trace;
mod watch;

use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;

pub use game::Hosted;
pub use host::read_asset;
use protocol::{decode, Build, Capability, FrameReader, Hello, Reply, Request};
pub use rust::{Abilities, Absent, Detect};

/// Answers the CLI's requests for these simulations.
pub fn serve(debug_assertions: bool, simulations: &[&dyn Hosted]) -> ExitCode {
    if io::stdin().is_terminal() {
        eprintln!("This is a driftless adapter. Run it with `cargo driftless check`.");
        return ExitCode::from(2);
    }
    report_panics();
    match answer(debug_assertions, simulations) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("driftless: {error}");
            ExitCode::FAILURE
        }
    }
}

fn answer(debug_assertions: bool, simulations: &[&dyn Hosted]) -> io::Result<()> {
    let offers: Vec<_> = simulations.iter().map(|hosted| hosted.offer()).collect();
    output::greet(&Hello {
        encoding: protocol::ENCODING,
        build: Build::ours(debug_assertions),
        simulations: offers.clone(),
        capabilities: capabilities(),
    });
    let find = |name: &str| match offers.iter().position(|offer| offer.name == name) {
        Some(index) => Ok(simulations[index]),
        None => Err(io::Error::other(format!("no simulation is named {name}"))),
    };
    #[cfg(feature = "coverage")]
    let mut coverage: Option<coverage::Reader> = None;
    for request in requests()? {
        match decode(&request).map_err(io::Error::other)? {
            Request::Play(script, options) => {
                let end = play::play(find(&script.simulation)?, &script, &options);
                #[cfg(feature = "coverage")]
                coverage
                    .iter_mut()
                    .for_each(|it| output::send(&Reply::Hits(it.take())));
                output::send(&end);
            }
            Request::Sample(name, seed, count) => {
                output::send(&Reply::Samples(find(&name)?.sample(seed, count)))
            }
            Request::Invent(name, seed, count) => {
                output::send(&Reply::Samples(find(&name)?.invent(seed, count)))
            }
            #[cfg(feature = "coverage")]
            Request::Measure(meter) => coverage = Some(coverage::Reader::new(meter)),
            #[cfg(not(feature = "coverage"))]
            Request::Measure(_) => return Err(io::Error::other("this build is not instrumented")),
        }
        // Before the next request, so that the CLI knows which run a crash belongs to.
        output::flush();
    }
    Ok(())
}

/// Reads them all before the engine runs. An engine that reads standard input then finds it
/// unlocked and at its end, and cannot swallow a request.
fn requests() -> io::Result<Vec<Vec<u8>>> {
    let mut reader = FrameReader::new(host::requests());
    let next = || match reader.receive() {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => None,
        request => Some(request),
    };
    std::iter::from_fn(next).collect()
}

fn capabilities() -> Vec<String> {
    let shim = shim::find();
    [
        (Capability::Addresses, trace::HAS_ADDRESSES),
        (Capability::Search, true),
        (Capability::Sessions, true),
        (Capability::Variations, true),
        (Capability::Autosave, true),
        (Capability::Transmit, true),
        (Capability::Shim, shim.is_some()),
        (Capability::Interposes, shim.is_some_and(|it| it.interposes)),
        (Capability::Coverage, cfg!(feature = "coverage")),
        (Capability::Instrumentable, true),
        (Capability::Trail, shim.is_some_and(|it| it.logs)),
        (Capability::Pause, cfg!(feature = "trace")),
    ]
    .into_iter()
    .filter(|(_, has)| *has)
    .map(|(capability, _)| capability.name().to_owned())
    .collect()
}

/// Tells the CLI of each panic as it happens, since a build with `panic = "abort"` cannot catch one.
fn report_panics() {
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let payload = panic.payload();
        let message = (payload.downcast_ref::<&str>().copied())
            .or(payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("no message");
        let (file, line) = panic
            .location()
            .map_or(("", 0), |at| (at.file(), at.line()));
        output::send(&Reply::Panic(message.to_owned(), file.to_owned(), line));
        output::flush();
        earlier(panic);
    }));
}
