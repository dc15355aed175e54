//! The library's recorder and validator, as `sessions.h` declares them.

use std::cell::RefCell;
use std::ffi::{c_char, c_void, CString};

use driftless::json::{self, Json};
use driftless::{Error, Refusal, Result, Session, SessionLimits};
use driftless_guest::tape;
use driftless_guest::value::Value;

use super::simulation::{Game, Simulation};
use super::values::{Type, Values};
use super::writer::{self, Writer};
use super::{items, text};

struct Recorder {
    inner: driftless::Recorder,
    input: &'static Type,
    memory: Vec<u8>,
}

thread_local! {
    static ERROR: RefCell<CString> = RefCell::default();
}

/// Keeps the error for `driftless_error`.
fn noted<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let keep = |error: Error| {
        ERROR.set(CString::new(error.to_string().replace('\0', " ")).unwrap_or_default())
    };
    work().map_err(keep).ok()
}

#[no_mangle]
extern "C" fn driftless_error() -> *const c_char {
    ERROR.with_borrow(|it| it.as_ptr())
}

/// # Safety
/// There must be a value of this type at `place`.
unsafe fn value(of: &'static Type, place: *const c_void, memory: &mut Vec<u8>) -> Result<Value> {
    // SAFETY: the caller's promise.
    let tape = writer::written(memory, true, |out| unsafe { (of.write)(out, place) });
    Ok(Value(json::convert(&tape::state(tape)?)?))
}

#[no_mangle]
unsafe extern "C" fn driftless_recorder_open(
    facts: *const c_char,
    of: &Simulation,
    seed: u64,
    setup: *const c_void,
    path: *const c_char,
) -> Option<Box<Recorder>> {
    noted(|| {
        let mut memory = Vec::new();
        // SAFETY: the header asks for two C strings, and a setup of the simulation's.
        let (facts, path, setup) = unsafe {
            (
                text(facts),
                text(path),
                value(of.setup(), setup, &mut memory)?,
            )
        };
        let recorder =
            driftless::Recorder::new(&of.name(), of.rules, seed, &setup)?.stream_to(path)?;
        Ok(Box::new(Recorder {
            inner: recorder.played_on(&crate::build(&facts)),
            input: of.input(),
            memory,
        }))
    })
}

#[no_mangle]
unsafe extern "C" fn driftless_recorder_record(
    recorder: Option<&mut Recorder>,
    tick: u64,
    inputs: *const u8,
    count: usize,
) -> bool {
    let record = |Recorder {
                      inner,
                      input,
                      memory,
                  }: &mut Recorder| {
        // SAFETY: the header asks for so many inputs of the simulation's.
        let each = |index| unsafe { value(input, inputs.add(index * input.size).cast(), memory) };
        inner.record(tick, &(0..count).map(each).collect::<Result<Vec<_>>>()?)
    };
    recorder.and_then(|it| noted(|| record(it))).is_some()
}

#[no_mangle]
unsafe extern "C" fn driftless_recorder_witness(
    recorder: Option<&mut Recorder>,
    tick: u64,
    state: unsafe extern "C" fn(*mut c_void, &mut Writer),
    game: *mut c_void,
    is_whole: bool,
) -> bool {
    // SAFETY: the header asks for a function that takes this game.
    let fill = |out: &mut Writer| out.record(|out| unsafe { state(game, out) });
    let witness = |Recorder { inner, memory, .. }: &mut Recorder| {
        let digest = tape::digest(writer::written(memory, false, fill));
        inner.witness_digest(tick, digest, is_whole, || {
            tape::state(writer::written(memory, true, fill))
        })
    };
    recorder.and_then(|it| noted(|| witness(it))).is_some()
}

#[no_mangle]
extern "C" fn driftless_recorder_confirm(recorder: Option<&mut Recorder>, tick: u64) {
    recorder.into_iter().for_each(|it| it.inner.confirm(tick));
}

#[no_mangle]
extern "C" fn driftless_recorder_flush(recorder: Option<&mut Recorder>) -> bool {
    recorder.and_then(|it| noted(|| it.inner.flush())).is_some()
}

#[no_mangle]
extern "C" fn driftless_recorder_close(recorder: Option<Box<Recorder>>, is_finished: bool) -> bool {
    let close = |mut it: driftless::Recorder| if is_finished { it.finish() } else { it.flush() };
    recorder.and_then(|it| noted(|| close(it.inner))).is_some()
}

#[no_mangle]
unsafe extern "C" fn driftless_validate(
    of: &'static Simulation,
    bytes: *const u8,
    size: usize,
    max_ticks: u64,
    allows: unsafe extern "C" fn(*mut c_void, u64, *const c_void) -> bool,
    context: *mut c_void,
) -> *mut c_void {
    let limits = SessionLimits {
        ticks: max_ticks,
        bytes: size,
    };
    // SAFETY: the header asks for so many bytes, and for a function that takes this context and a setup.
    let (bytes, allows) = unsafe {
        (items(bytes, size), |seed, setup: &Values| {
            allows(context, seed, setup.at(0))
        })
    };
    let game = noted(|| Ok(replay(of, &Session::open(bytes, limits)?, allows)?));
    game.map_or(std::ptr::null_mut(), |it| {
        std::mem::ManuallyDrop::new(it).pointer
    })
}

fn replay(
    of: &'static Simulation,
    session: &Session<'_>,
    allows: impl FnOnce(u64, &Values) -> bool,
) -> Result<Game, Refusal> {
    let read =
        |kind, all| Values::read(kind, all).map_err(|misfit| Refusal::Misfit(misfit.to_string()));
    let rejected = |tick| {
        move |message| Refusal::Rejected {
            tick,
            error: Error::msg(message),
        }
    };
    session.require(&of.name(), of.rules)?;
    let setup = read(of.setup(), vec![session.header().setup.clone()])?;
    if session.save().is_some() {
        return Err(Refusal::FromSave);
    } else if !allows(session.seed(), &setup) {
        return Err(Refusal::NotAllowed);
    }
    let game = Game::start(of, session.seed(), &setup).map_err(rejected(0))?;
    session.play(|tick, inputs: &[Json]| {
        game.step(&read(of.input(), inputs.to_vec())?)
            .map_err(rejected(tick))
    })?;
    Ok(game)
}
