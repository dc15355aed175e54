//! Calling the functions that the engine defines.

// They are in another language.
#![allow(unsafe_code)]

use std::cell::Cell;

use driftless::json::Json;
use driftless::protocol::Place;

use crate::tape;
pub(crate) use crate::tape::{field, number, text};

pub(crate) const OK: u32 = 0;
const REFUSED: u32 = 1;
pub(crate) const WAITING: u32 = 3;

#[cfg_attr(target_family = "wasm", link(wasm_import_module = "engine"))]
extern "C" {
    fn driftless_engine_start(game: u32, of: u32, seed: u64, setup: *const u8, n: usize) -> u32;
    fn driftless_engine_restore(
        game: u32,
        of: u32,
        save: *const u8,
        n: usize,
        setup: *const u8,
        m: usize,
    ) -> u32;
    fn driftless_engine_step(game: u32, inputs: *const u8, n: usize) -> u32;
    fn driftless_engine_transmit(game: u32, inputs: *const u8, n: usize) -> u32;
    fn driftless_engine_poll(game: u32) -> u32;
    fn driftless_engine_state(game: u32, named: u32) -> u32;
    fn driftless_engine_save(game: u32) -> u32;
    fn driftless_engine_checkpoint(game: u32) -> u32;
    fn driftless_engine_rewind(game: u32) -> u32;
    fn driftless_engine_fast_forward(game: u32, ticks: u32) -> u32;
    fn driftless_engine_present(game: u32) -> u32;
    fn driftless_engine_invariants(game: u32) -> u32;
    fn driftless_engine_drop(game: u32);
    fn driftless_engine_begin_run(plan: *const u8, n: usize);
    fn driftless_engine_end_run();
    fn driftless_engine_describe();
    fn driftless_engine_abort(text: *const u8, n: usize);
}

thread_local! {
    static ANSWER: Cell<Option<(*const u8, usize)>> = const { Cell::new(None) };
}

/// One call of the engine about one game.
pub(crate) enum Call<'a> {
    Start {
        of: u32,
        seed: u64,
        setup: &'a [u8],
    },
    Restore {
        of: u32,
        save: &'a [u8],
        setup: &'a [u8],
    },
    Step(&'a [u8]),
    Transmit(&'a [u8]),
    Poll,
    State {
        named: bool,
    },
    Save,
    Checkpoint,
    Rewind,
    FastForward(u32),
    Present,
    Invariants,
}

pub(crate) enum Outcome<T> {
    Done(T),
    Waiting,
    Refused(String),
    Failed(String, Option<Place>),
}

/// `read` gets the answer, and must not call the engine.
pub(crate) fn call<T>(game: u32, call: Call<'_>, read: impl FnOnce(&[u8]) -> T) -> Outcome<T> {
    // SAFETY: the engine only reads each slice, and only during the call.
    let status = unsafe {
        match call {
            Call::Start { of, seed, setup } => {
                driftless_engine_start(game, of, seed, setup.as_ptr(), setup.len())
            }
            Call::Restore { of, save, setup } => driftless_engine_restore(
                game,
                of,
                save.as_ptr(),
                save.len(),
                setup.as_ptr(),
                setup.len(),
            ),
            Call::Step(it) => driftless_engine_step(game, it.as_ptr(), it.len()),
            Call::Transmit(it) => driftless_engine_transmit(game, it.as_ptr(), it.len()),
            Call::Poll => driftless_engine_poll(game),
            Call::State { named } => driftless_engine_state(game, named.into()),
            Call::Save => driftless_engine_save(game),
            Call::Checkpoint => driftless_engine_checkpoint(game),
            Call::Rewind => driftless_engine_rewind(game),
            Call::FastForward(ticks) => driftless_engine_fast_forward(game, ticks),
            Call::Present => driftless_engine_present(game),
            Call::Invariants => driftless_engine_invariants(game),
        }
    };
    match status {
        OK => Outcome::Done(with_answer(read)),
        WAITING => Outcome::Waiting,
        _ => {
            let answer = answer();
            let message = text(&answer, "message").unwrap_or_default();
            match status {
                REFUSED => Outcome::Refused(message),
                _ => Outcome::Failed(message, field(&answer, "place").and_then(place)),
            }
        }
    }
}

pub(crate) fn drop_game(game: u32) {
    // SAFETY: it gets no pointer.
    unsafe { driftless_engine_drop(game) }
}

pub(crate) fn begin_run(plan: &Json) {
    let plan = tape::write(plan);
    // SAFETY: the engine only reads the slice, and only during the call.
    unsafe { driftless_engine_begin_run(plan.as_ptr(), plan.len()) }
}

pub(crate) fn end_run() -> Json {
    // SAFETY: it gets no pointer.
    unsafe { driftless_engine_end_run() };
    answer()
}

pub(crate) fn describe() -> (String, String) {
    // SAFETY: it gets no pointer.
    unsafe { driftless_engine_describe() };
    let answer = answer();
    let text = |key| text(&answer, key).unwrap_or_default();
    (text("what"), text("help"))
}

pub(crate) fn abort(message: &str) -> ! {
    // SAFETY: the engine only reads the slice.
    unsafe { driftless_engine_abort(message.as_ptr(), message.len()) };
    std::process::abort()
}

/// # Safety
/// The bytes must stay valid until the engine is next called.
pub(crate) unsafe fn set_answer(bytes: *const u8, length: usize) {
    ANSWER.set((length > 0).then_some((bytes, length)));
}

pub(crate) fn with_answer<T>(read: impl FnOnce(&[u8]) -> T) -> T {
    match ANSWER.take() {
        // SAFETY: the promise made to `set_answer`.
        Some((bytes, length)) => read(unsafe { std::slice::from_raw_parts(bytes, length) }),
        None => read(&[]),
    }
}

/// Null if there is none.
pub(crate) fn answer() -> Json {
    let read = |bytes: &[u8]| (!bytes.is_empty()).then(|| tape::json(bytes));
    let answer = with_answer(read).unwrap_or(Ok(Json::Null));
    answer.unwrap_or_else(|error| abort(&format!("the engine's answer is unreadable: {error}")))
}

pub(crate) fn list<'a>(record: &'a Json, key: &str) -> &'a [Json] {
    match field(record, key) {
        Some(Json::List(items)) => items,
        _ => &[],
    }
}

pub(crate) fn texts(record: &Json, key: &str) -> Vec<String> {
    let text = |item: &Json| match item {
        Json::Text(text) => Some(text.clone()),
        _ => None,
    };
    list(record, key).iter().filter_map(text).collect()
}

pub(crate) fn place(record: &Json) -> Option<Place> {
    Some(Place {
        file: text(record, "file")?,
        line: number(record, "line")?,
        function: text(record, "function"),
    })
}
