//! Calling a `driftless_simulation`.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};

use driftless::json::Json;

use super::text;
use super::values::{Type, Values, NOTHING};
use super::writer::{self, Writer};

type Pointer = *mut c_void;

/// As in `driftless.h`.
#[repr(C)]
pub(super) struct Simulation {
    name: *const c_char,
    pub(super) rules: u32,
    setup: Option<&'static Type>,
    input: Option<&'static Type>,
    start: Option<unsafe extern "C" fn(u64, Pointer) -> Pointer>,
    stop: Option<unsafe extern "C" fn(Pointer)>,
    step: Option<unsafe extern "C" fn(Pointer, Pointer, usize)>,
    state: Option<unsafe extern "C" fn(Pointer, &mut Writer)>,
    save_version: u32,
    save: Option<unsafe extern "C" fn(Pointer, &mut Writer)>,
    restore: Option<unsafe extern "C" fn(Pointer, *const u8, usize) -> Pointer>,
    checkpoint: Option<unsafe extern "C" fn(Pointer) -> Pointer>,
    rewind: Option<unsafe extern "C" fn(Pointer, Pointer)>,
    discard: Option<unsafe extern "C" fn(Pointer)>,
    fast_forward: Option<unsafe extern "C" fn(Pointer, u64)>,
    present: Option<unsafe extern "C" fn(Pointer)>,
    invariants: Option<unsafe extern "C" fn(Pointer)>,
    transmit: Option<unsafe extern "C" fn(Pointer, Pointer)>,
    root: Option<unsafe extern "C" fn(Pointer) -> Pointer>,
}

/// The error is why the game has refused.
pub(super) type Outcome<T = ()> = Result<T, String>;

thread_local! {
    /// A server may validate on several threads at once.
    static REFUSAL: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[no_mangle]
unsafe extern "C" fn driftless_refuse(message: *const c_char) {
    // SAFETY: the header asks for a C string.
    let message = unsafe { text(message) };
    REFUSAL.set(REFUSAL.take().or(Some(message)));
}

fn unless_refused<T>(result: T) -> Outcome<T> {
    REFUSAL.take().map_or(Ok(result), Err)
}

/// Calls one of the simulation's functions with arguments that are as the header promises.
macro_rules! call {
    ($of:expr, $function:ident($($argument:expr),*)) => {{
        let function = $of.$function.ok_or(concat!("it has no `", stringify!($function), "`"))?;
        // SAFETY: each caller passes a game of this simulation, and values of its types.
        unsafe { function($($argument),*) }
    }};
}

impl Simulation {
    pub(super) fn name(&self) -> String {
        // SAFETY: the header asks for a C string.
        unsafe { text(self.name) }
    }

    pub(super) fn setup(&self) -> &'static Type {
        self.setup.unwrap_or(&NOTHING)
    }

    pub(super) fn input(&self) -> &'static Type {
        self.input.unwrap_or(&NOTHING)
    }

    /// Its entry in the handshake.
    pub(super) fn listed(&self) -> Outcome<Json> {
        let rollback = [
            self.checkpoint.is_some(),
            self.rewind.is_some(),
            self.discard.is_some(),
        ];
        let flaws = [
            (
                self.start
                    .and(self.stop)
                    .and(self.step)
                    .and(self.state)
                    .is_none(),
                "`start`, `stop`, `step` and `state`",
            ),
            (
                self.save.is_some() != self.restore.is_some(),
                "both `save` and `restore`, or neither",
            ),
            (
                rollback.contains(&true) && rollback.contains(&false),
                "all of `checkpoint`, `rewind` and `discard`, or none",
            ),
        ];
        if let Some((_, needs)) = flaws.iter().find(|it| it.0) {
            return Err(format!("the simulation `{}` needs {needs}", self.name()));
        }
        let abilities = [
            ("save", self.save.is_some()),
            ("rollback", self.rewind.is_some()),
            ("fast_forward", self.fast_forward.is_some()),
            ("present", self.present.is_some()),
            ("invariants", self.invariants.is_some()),
            ("transmit", self.transmit.is_some()),
        ];
        let abilities = abilities
            .iter()
            .filter(|it| it.1)
            .map(|it| Json::Text(it.0.into()));
        Ok(Json::object(vec![
            ("name".into(), Json::Text(self.name())),
            ("rules".into(), Json::Unsigned(self.rules.into())),
            (
                "save_version".into(),
                Json::Unsigned(self.save_version.max(1).into()),
            ),
            ("abilities".into(), Json::List(abilities.collect())),
        ]))
    }

    pub(super) fn transmit(&self, inputs: &Values) -> Outcome<Values> {
        let transmit = self.transmit.ok_or("it has no `transmit`")?;
        // SAFETY: both places are of the type of its inputs.
        let one = |index, received| unsafe { transmit(inputs.at(index), received) };
        unless_refused(Values::made(self.input(), inputs.count(), one))
    }

    /// The tape of the state of a game of this simulation.
    pub(super) fn state<'m>(
        &self,
        game: Pointer,
        memory: &'m mut Vec<u8>,
        is_named: bool,
    ) -> Outcome<&'m [u8]> {
        let state = self.state.ok_or("it has no `state`")?;
        // SAFETY: the caller's promise.
        let fields = |out: &mut Writer| unsafe { state(game, out) };
        unless_refused(writer::written(memory, is_named, |out| out.record(fields)))
    }
}

/// A game that has been made, and is stopped when this is dropped.
pub(super) struct Game {
    pub(super) of: &'static Simulation,
    pub(super) pointer: Pointer,
}

impl Game {
    fn made(of: &'static Simulation, pointer: Pointer) -> Outcome<Self> {
        let game = (!pointer.is_null()).then(|| Self { of, pointer });
        unless_refused(game)?.ok_or_else(|| "it made no game".to_owned())
    }

    pub(super) fn start(of: &'static Simulation, seed: u64, setup: &Values) -> Outcome<Self> {
        Self::made(of, call!(of, start(seed, setup.at(0))))
    }

    pub(super) fn restore(of: &'static Simulation, setup: &Values, save: &[u8]) -> Outcome<Self> {
        Self::made(
            of,
            call!(of, restore(setup.at(0), save.as_ptr(), save.len())),
        )
    }

    pub(super) fn step(&self, inputs: &Values) -> Outcome {
        call!(self.of, step(self.pointer, inputs.at(0), inputs.count()));
        unless_refused(())
    }

    pub(super) fn save<'m>(&self, memory: &'m mut Vec<u8>) -> Outcome<&'m [u8]> {
        let save = self.of.save.ok_or("it has no `save`")?;
        // SAFETY: it is a game of that simulation.
        unless_refused(writer::written(memory, false, |out| unsafe {
            save(self.pointer, out)
        }))
    }

    pub(super) fn checkpoint(&self) -> Outcome<Checkpoint> {
        let pointer = call!(self.of, checkpoint(self.pointer));
        unless_refused(Checkpoint {
            of: self.of,
            pointer,
        })
    }

    pub(super) fn rewind(&self, to: &Checkpoint) -> Outcome {
        call!(self.of, rewind(self.pointer, to.pointer));
        unless_refused(())
    }

    pub(super) fn fast_forward(&self, ticks: u64) -> Outcome {
        call!(self.of, fast_forward(self.pointer, ticks));
        unless_refused(())
    }

    /// The addresses of the function `root`, and of what it returns.
    pub(super) fn root(&self) -> Option<(usize, usize)> {
        let root = self.of.root?;
        // SAFETY: it is a game of that simulation.
        Some((root as usize, unsafe { root(self.pointer) } as usize))
    }

    pub(super) fn present(&self) -> Outcome {
        call!(self.of, present(self.pointer));
        unless_refused(())
    }

    pub(super) fn invariants(&self) -> Outcome {
        call!(self.of, invariants(self.pointer));
        unless_refused(())
    }
}

pub(super) struct Checkpoint {
    of: &'static Simulation,
    pointer: Pointer,
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if let Some(discard) = self.of.discard {
            // SAFETY: it is a checkpoint of that simulation, and is not used again.
            unsafe { discard(self.pointer) };
        }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if let Some(stop) = self.of.stop {
            // SAFETY: it is a game of that simulation, and is not used again.
            unsafe { stop(self.pointer) };
        }
        unless_refused(()).ok();
    }
}
