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
#[cfg(any(feature = "coverage", feature = "internals"))]
#[doc(hidden)]
pub mod search;
mod shim;
pub(crate) mod trace;
mod watch;

use std::future::Future;
use std::io::{self, ErrorKind, IsTerminal};
use std::pin::{pin, Pin};
use std::process::ExitCode;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

#[cfg(all(feature = "coverage", feature = "internals"))]
#[doc(hidden)]
pub use coverage::explore;
pub use game::Hosted;
pub use host::read_asset;
use protocol::{decode, Build, Capability, FrameReader, Hello, Reply, Request};
pub use rust::{Abilities, Absent, Detect};

/// What `driftless-guest` needs to play an engine in another language.
#[cfg(feature = "internals")]
pub mod hosting {
    pub use super::game::{Game, Hosted, Origin, Stretch};
    pub use super::inputs::Inputs;
    pub use super::output::send;
    pub use super::trace::{is_listening, record as note};
    pub use super::{answer, greet, requests, resume, send_last_calls};
}

/// Answers the CLI's requests for these simulations.
pub fn serve(debug_assertions: bool, simulations: &[&dyn Hosted]) -> ExitCode {
    if io::stdin().is_terminal() {
        eprintln!("This is a driftless adapter. Run it with `cargo driftless check`.");
        return ExitCode::from(2);
    }
    report_panics();
    greet(Build::ours(debug_assertions), simulations, &[]);
    let answered = requests().and_then(|all| match resume(pin!(answer(simulations, all))) {
        Poll::Ready(answered) => answered,
        Poll::Pending => unreachable!("a Rust simulation never waits"),
    });
    match answered {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("driftless: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Carries [`answer`] on until it has ended, or until a game waits for its runtime.
pub fn resume<T>(answering: Pin<&mut dyn Future<Output = T>>) -> Poll<T> {
    struct Unheeded;
    impl Wake for Unheeded {
        fn wake(self: Arc<Self>) {}
    }
    answering.poll(&mut Context::from_waker(&Arc::new(Unheeded).into()))
}

/// Sends the handshake. `own` are the capabilities that the engine's runtime adds.
pub fn greet(build: Build, simulations: &[&dyn Hosted], own: &[String]) {
    output::greet(&Hello {
        encoding: protocol::ENCODING,
        build,
        simulations: simulations.iter().map(|hosted| hosted.offer()).collect(),
        capabilities: [&capabilities(), own].concat(),
    });
}

/// Answers each request in turn.
pub async fn answer(simulations: &[&dyn Hosted], requests: Vec<Vec<u8>>) -> io::Result<()> {
    let offers: Vec<_> = simulations.iter().map(|hosted| hosted.offer()).collect();
    let find = |name: &str| match offers.iter().position(|offer| offer.name == name) {
        Some(index) => Ok(simulations[index]),
        None => Err(io::Error::other(format!("no simulation is named {name}"))),
    };
    #[cfg(feature = "coverage")]
    let mut coverage: Option<coverage::Counters> = None;
    #[cfg(not(feature = "coverage"))]
    let mut is_measured = false;
    for request in requests {
        match decode(&request).map_err(io::Error::other)? {
            Request::Play(script, options) => {
                let end = play::play(find(&script.simulation)?, &script, &options).await;
                #[cfg(feature = "coverage")]
                coverage
                    .iter_mut()
                    .for_each(|it| output::send(&Reply::Hits(it.hits())));
                #[cfg(not(feature = "coverage"))]
                if is_measured {
                    let hits = find(&script.simulation)?.hits();
                    output::send(&Reply::Hits(
                        hits.ok_or_else(|| io::Error::other("this build is not instrumented"))?,
                    ));
                }
                output::send(&end);
            }
            Request::Sample(name, seed, count) => {
                output::send(&Reply::Samples(find(&name)?.sample(seed, count)))
            }
            Request::Invent(name, seed, count) => {
                output::send(&Reply::Samples(find(&name)?.invent(seed, count)))
            }
            #[cfg(feature = "coverage")]
            Request::Measure(meter) => coverage = Some(coverage::Counters::new(meter.sums)),
            #[cfg(not(feature = "coverage"))]
            Request::Measure(_) => is_measured = true,
            Request::Explore(brief) => find(&brief.simulation)?.explore(brief),
        }
        // Before the next request, so that the CLI knows which run a crash belongs to.
        output::flush();
    }
    Ok(())
}

/// Reads them all before the engine runs. An engine that reads standard input then finds it
/// unlocked and at its end, and cannot swallow a request.
pub fn requests() -> io::Result<Vec<Vec<u8>>> {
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
        (Capability::Explore, cfg!(feature = "coverage")),
        (Capability::Instrumentable, true),
        (Capability::Trail, shim.is_some_and(|it| it.logs)),
        (Capability::Pause, cfg!(feature = "trace")),
    ]
    .into_iter()
    .filter(|(_, has)| *has)
    .map(|(capability, _)| capability.name().to_owned())
    .collect()
}

/// For a process that is about to die: sends the calls that it has noted, with this one's stack last.
pub fn send_last_calls() {
    let calls = trace::take_with_panic();
    if !calls.is_empty() {
        output::send(&Reply::Calls(calls));
        output::flush();
    }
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
        send_last_calls();
        output::send(&Reply::Panic(message.to_owned(), file.to_owned(), line));
        output::flush();
        earlier(panic);
    }));
}
