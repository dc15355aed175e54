//! The functions that the guest offers. The header describes each.

// They are called from another language.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::future::Future;
use std::io;
use std::pin::Pin;
use std::task::Poll;

use driftless::hooks::{self, Blame};
use driftless::hosting::{self, Hosted};
use driftless::json::Json;
use driftless::protocol::{decode, Build, Capability, Request};

use crate::engine::{self, abort, list, text, texts};
use crate::game::Foreign;
use crate::memory::bytes;
use crate::{machine, tape};

type Answering = Pin<Box<dyn Future<Output = io::Result<()>>>>;

thread_local! {
    static REQUESTS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
    static ANSWERING: RefCell<Option<Answering>> = const { RefCell::new(None) };
}

#[no_mangle]
pub extern "C" fn driftless_open() {
    std::panic::set_hook(Box::new(|panic| abort(&panic.to_string())));
    let requests = hosting::requests().unwrap_or_else(|error| abort(&error.to_string()));
    let first = requests.iter().find_map(|request| match decode(request) {
        Ok(Request::Play(_, options)) => Some(options),
        _ => None,
    });
    first.iter().for_each(machine::begin_run);
    REQUESTS.set(requests);
}

/// # Safety
/// As the header says.
#[no_mangle]
pub unsafe extern "C" fn driftless_greet(tape: *const u8, length: usize) {
    // SAFETY: the caller passes that many bytes.
    let hello = tape::json(unsafe { bytes(tape, length) });
    let hello = hello.unwrap_or_else(|error| abort(&format!("a bad handshake: {error}")));
    let build = Build {
        target: text(&hello, "target").unwrap_or_default(),
        compiler: text(&hello, "compiler").unwrap_or_default(),
        debug_assertions: engine::field(&hello, "assertions") == Some(&Json::Bool(true)),
        target_features: texts(&hello, "features"),
    };
    let listed = (0..).zip(list(&hello, "simulations"));
    // They live as long as the process.
    let simulations = Vec::from_iter(listed.map(|(index, it)| Foreign::new(index, it))).leak();
    let hosted = Vec::from_iter(simulations.iter().map(|it| it as &dyn Hosted)).leak();
    let mut capabilities = texts(&hello, "capabilities");
    capabilities.push(Capability::Explore.name().to_owned());
    hosting::greet(build, hosted, &capabilities);
    ANSWERING.set(Some(Box::pin(hosting::answer(hosted, REQUESTS.take()))));
}

#[no_mangle]
pub extern "C" fn driftless_resume() -> u32 {
    let Some(mut answering) = ANSWERING.take() else {
        abort("driftless_resume was called out of turn")
    };
    match hosting::resume(answering.as_mut()) {
        Poll::Ready(Ok(())) => engine::OK,
        Poll::Ready(Err(error)) => abort(&error.to_string()),
        Poll::Pending => {
            ANSWERING.set(Some(answering));
            engine::WAITING
        }
    }
}

/// # Safety
/// As the header says.
#[no_mangle]
pub unsafe extern "C" fn driftless_answer(bytes: *const u8, length: usize) {
    // SAFETY: the header asks for the same promise.
    unsafe { engine::set_answer(bytes, length) }
}

#[no_mangle]
extern "C" fn driftless_is_listening() -> u32 {
    hosting::is_listening().into()
}

#[no_mangle]
extern "C" fn driftless_vary(blame: u32) -> u32 {
    let blame = match blame {
        0 => Blame::Ordering,
        1 => Blame::HiddenState,
        2 => Blame::Presentation,
        _ => Blame::Environment,
    };
    (hooks::variation().is_some() && hooks::vary(blame, engine::describe)).into()
}
