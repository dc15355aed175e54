//! The library's recorder and validator, for the npm package. An instance holds one of either.
//!
//! Each function returns 0, or 1 once it has passed its reason to `fail`.

// They are called from JavaScript, which passes as many bytes as it says.
#![allow(unsafe_code)]

use std::cell::RefCell;

use driftless::json::Json;
use driftless::protocol::Build;
use driftless::{Error, Recorder, Refusal, Result, Session, SessionLimits};

use crate::memory::{bytes, driftless_room};
use crate::tape::{self, field, number, text};
use crate::value::Value;

#[cfg_attr(target_family = "wasm", link(wasm_import_module = "sessions"))]
extern "C" {
    fn reply(bytes: *const u8, length: usize);
    fn fail(text: *const u8, length: usize);
    /// Writes the state that is being witnessed into the room, with its names, and returns its length.
    fn whole_state() -> usize;
}

thread_local! {
    static RECORDER: RefCell<Option<(Recorder, Build)>> = const { RefCell::new(None) };
    static UPLOAD: RefCell<Option<&'static Session<'static>>> = const { RefCell::new(None) };
}

fn status(work: impl FnOnce() -> Result<()>) -> u32 {
    let Err(error) = work() else { return 0 };
    let text = error.to_string();
    // SAFETY: it only reads the slice.
    unsafe { fail(text.as_ptr(), text.len()) };
    1
}

fn send(bytes: &[u8]) {
    // SAFETY: it only reads the slice.
    unsafe { reply(bytes.as_ptr(), bytes.len()) }
}

fn recording(work: impl FnOnce(&mut Recorder) -> Result<()>) -> u32 {
    status(|| {
        RECORDER
            .with_borrow_mut(|it| work(&mut it.as_mut().ok_or(Error::msg("it has not begun"))?.0))
    })
}

fn validating(work: impl FnOnce(&Session<'_>) -> Result<()>) -> u32 {
    // The game runs inside `work`, and its exception would leave a borrow behind.
    status(|| {
        work(
            UPLOAD
                .with_borrow(|it| *it)
                .ok_or(Error::msg("no session is open"))?,
        )
    })
}

/// Takes `{name, rules, setup, target, compiler}`.
#[no_mangle]
unsafe extern "C" fn driftless_begin(tape: *const u8, length: usize, seed: u64) -> u32 {
    status(|| {
        // SAFETY: the caller's promise.
        let header = tape::json(unsafe { bytes(tape, length) })?;
        let word = |key| text(&header, key).unwrap_or_default();
        let setup = Value(field(&header, "setup").cloned().unwrap_or(Json::Null));
        let rules = number(&header, "rules").unwrap_or_default();
        let build = Build {
            target: word("target"),
            compiler: word("compiler"),
            debug_assertions: false,
            target_features: Vec::new(),
        };
        RECORDER.set(Some((
            Recorder::new(&word("name"), rules, seed, &setup)?,
            build,
        )));
        Ok(())
    })
}

/// Follows `driftless_begin`, with the save that it starts from or with no bytes.
#[no_mangle]
unsafe extern "C" fn driftless_stream(save: *const u8, length: usize) -> u32 {
    status(|| {
        let (mut recorder, build) = RECORDER.take().ok_or(Error::msg("it has not begun"))?;
        if length > 0 {
            // SAFETY: the caller's promise.
            recorder = recorder.from_save(unsafe { bytes(save, length) })?;
        }
        RECORDER.set(Some((recorder.in_memory()?.played_on(&build), build)));
        Ok(())
    })
}

#[no_mangle]
unsafe extern "C" fn driftless_record(tape: *const u8, length: usize, tick: f64) -> u32 {
    // SAFETY: the caller's promise.
    recording(
        |recorder| match tape::json(unsafe { bytes(tape, length) })? {
            Json::List(inputs) => {
                recorder.record(tick as u64, &Vec::from_iter(inputs.into_iter().map(Value)))
            }
            _ => Err(Error::msg("the inputs are no list")),
        },
    )
}

#[no_mangle]
unsafe extern "C" fn driftless_witness(
    tape: *const u8,
    length: usize,
    tick: f64,
    is_whole: u32,
) -> u32 {
    // SAFETY: the caller's promise.
    let digest = tape::digest(unsafe { bytes(tape, length) });
    let whole = || {
        // SAFETY: it has just written so many bytes there.
        tape::state(unsafe {
            let length = whole_state();
            bytes(driftless_room(length), length)
        })
    };
    recording(|recorder| recorder.witness_digest(tick as u64, digest, is_whole != 0, whole))
}

#[no_mangle]
extern "C" fn driftless_confirm(tick: f64) -> u32 {
    recording(|recorder| {
        recorder.confirm(tick as u64);
        Ok(())
    })
}

/// Replies with the session's bytes.
#[no_mangle]
extern "C" fn driftless_session() -> u32 {
    recording(|recorder| recorder.to_session().map(|it| send(&it)))
}

/// Opens an upload, and replies with `{seed, setup, ticks, isFinished}`.
#[no_mangle]
unsafe extern "C" fn driftless_upload(upload: *const u8, length: usize, ticks: f64) -> u32 {
    status(|| {
        // SAFETY: the caller's promise. The copy lives as long as the instance.
        let upload = unsafe { bytes(upload, length) }.to_vec().leak();
        let limits = SessionLimits {
            ticks: ticks as u64,
            bytes: length,
        };
        let session = Box::leak(Box::new(Session::open(upload, limits)?));
        let header = [
            ("seed", Json::Text(session.seed().to_string())),
            ("setup", session.header().setup.clone()),
            ("ticks", Json::Unsigned(session.ticks().into())),
            ("isFinished", Json::Bool(session.is_finished())),
        ];
        send(&tape::write(&Json::object(
            header.map(|(key, it)| (key.to_owned(), it)).into(),
        )));
        UPLOAD.set(Some(session));
        Ok(())
    })
}

/// Refuses an upload that is not of `{name, rules}`, or that starts from a save if it must not.
#[no_mangle]
unsafe extern "C" fn driftless_require(tape: *const u8, length: usize, is_from_seed: u32) -> u32 {
    validating(|session| {
        // SAFETY: the caller's promise.
        let wanted = tape::json(unsafe { bytes(tape, length) })?;
        let name = text(&wanted, "name").unwrap_or_default();
        session.require(&name, number(&wanted, "rules").unwrap_or_default())?;
        match is_from_seed != 0 && session.save().is_some() {
            true => Err(Refusal::FromSave.into()),
            false => Ok(()),
        }
    })
}

/// Replies with `[tick, inputs]` for each tick that has any.
#[no_mangle]
extern "C" fn driftless_inputs() -> u32 {
    validating(|session| {
        Ok(session.for_each_input(|tick, inputs: &[Json]| {
            send(&tape::write_list(&[
                Json::Unsigned(tick.into()),
                Json::List(inputs.to_vec()),
            ]));
            Ok(())
        })?)
    })
}
