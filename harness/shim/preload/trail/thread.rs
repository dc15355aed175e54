//! One thread's copy of its call stack, which decides what is logged and for which of the user's
//! lines.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{memory, Focus, EPOCH, FOCUS, RECORDING, STACK_TOP, STORE, TIME};
use crate::interface::{Access, Action, Activation, Instruction, Phase};
use crate::run::lock;

/// Functions that nest deeper than this are not logged.
const MAX_DEPTH: usize = 256;

static THREADS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
struct Frame {
    address: usize,
    /// Its first callback, and the position to which it returns.
    entry: (u64, u64),
    is_own: bool,
    /// The latest of the user's functions, which may be this one. It began at 0 if there is none.
    activation: Activation,
    /// For other code: the user's call that led here, and the function that it called.
    call: (u64, u64),
}

/// A store whose value is not in memory yet, since the callback comes first.
struct Pending {
    instruction: Instruction,
    access: Access,
    /// The frame that holds the address, if the storing function's own does.
    lives_in: Option<usize>,
    /// Whether the address is a static's or on this thread's stack, and so cannot be unmapped.
    stays_mapped: bool,
    only_if_static: bool,
}

pub(super) struct Thread {
    number: u32,
    epoch: u32,
    stack: [Frame; MAX_DEPTH],
    depth: usize,
    pending: Option<Pending>,
}

impl Thread {
    const OUTSIDE: Frame = Frame {
        address: 0,
        entry: (0, 0),
        is_own: false,
        activation: Activation {
            began: 0,
            caller: 0,
            caller_began: 0,
            through: 0,
        },
        call: (0, 0),
    };

    pub(super) const NEW: Self = Self {
        number: 0,
        epoch: 0,
        stack: [Self::OUTSIDE; MAX_DEPTH],
        depth: 0,
        pending: None,
    };

    /// Catches up with what has happened since the last callback: a store, and returns.
    #[inline(always)]
    pub(super) fn arrive(&mut self, frame: usize, is_entry: bool) {
        let epoch = EPOCH.load(Relaxed);
        if self.epoch != epoch {
            (self.epoch, self.depth, self.pending) = (epoch, 0, None);
            if self.number == 0 {
                self.number = THREADS.fetch_add(1, Relaxed) + 1;
            }
        }
        let lowest_alive = frame + usize::from(is_entry);
        if self.pending.is_some() {
            self.settle(lowest_alive);
        }
        while self.depth > 0 && self.stack[self.depth - 1].address < lowest_alive {
            self.depth -= 1;
        }
    }

    /// Whether a callback for a block is a later one of a function that is running, and not the first of
    /// a new call. It logs the block if so.
    pub(super) fn goes_on(&mut self, phase: Phase, code: u64, frame: usize, from: u64) -> bool {
        self.arrive(frame, false);
        let is_running =
            |top: &&Frame| top.address == frame && top.entry.1 == from && top.entry.0 != code;
        let top = self.stack[..self.depth].last().filter(is_running);
        if let Some(top) = top.filter(|top| top.is_own && phase == Phase::Step) {
            let (instruction, access) = self.describe(top, phase, Action::Block, 0, code);
            log(instruction, access);
        }
        top.is_some()
    }

    pub(super) fn settle(&mut self, lowest_alive: usize) {
        let Some(mut store) = self.pending.take() else {
            return;
        };
        if store.lives_in.is_some_and(|frame| frame < lowest_alive) {
            return;
        }
        let (address, bytes) = (store.access.address as usize, store.instruction.bytes);
        // Code with no callbacks, or another thread, may have freed it since the store.
        let value = match store.stays_mapped {
            // SAFETY: the engine has written there, and it cannot have been unmapped.
            true => Some(unsafe { memory::mapped(address, bytes) }),
            false => memory::unless_gone(address, bytes),
        };
        let Some(value) = value else { return };
        store.access.value = value;
        if !store.only_if_static || is_static(store.access.value as usize) {
            log(store.instruction, store.access);
        }
    }

    pub(super) fn enter(
        &mut self,
        focus: &Focus,
        phase: Phase,
        code: u64,
        frame: usize,
        from: u64,
    ) {
        if self.depth == MAX_DEPTH {
            return;
        }
        let is_own = |code| focus.is_own(code);
        let outer = self
            .depth
            .checked_sub(1)
            .map_or(Self::OUTSIDE, |top| self.stack[top]);
        let mut new = Frame {
            address: frame,
            entry: (code, from),
            is_own: is_own(code),
            ..outer
        };
        if outer.is_own {
            // Where uninstrumented code lies between the two, the user's call is unknown.
            new.call = match is_own(from) {
                true => (from, if new.is_own { 0 } else { code }),
                false => (0, 0),
            };
        }
        if new.call.0 != 0 && phase != Phase::Observe && (outer.is_own || !new.is_own) {
            let (instruction, access) = self.describe(&new, phase, Action::Call, 0, code);
            log(instruction, access);
        }
        if new.is_own {
            new.activation = Activation {
                began: TIME.fetch_add(1, Relaxed),
                caller: new.call.0,
                caller_began: outer.activation.began,
                through: new.call.1,
            };
            new.call = (0, 0);
        }
        self.stack[self.depth] = new;
        self.depth += 1;
    }

    /// # Safety
    ///
    /// The engine must be about to access as many bytes at `address` as `kind` says.
    #[inline(always)]
    pub(super) unsafe fn access(
        &mut self,
        phase: Phase,
        kind: u8,
        address: usize,
        code: u64,
        frame: usize,
    ) {
        let Some(top) = self.stack[..self.depth]
            .last()
            .filter(|top| top.address == frame)
        else {
            return;
        };
        let (is_store, bytes) = (kind & STORE != 0, kind & !STORE);
        let here = std::ptr::addr_of!(kind) as usize;
        let is_temporary = (here..self.stack[0].address.max(STACK_TOP.get())).contains(&address);
        // Of other code, only what outlasts it counts, and the statics that it is given or reads.
        let is_given = is_temporary && bytes as usize == size_of::<usize>();
        let counts = match phase {
            Phase::Start => false,
            Phase::Observe => !is_store && !is_temporary,
            _ if top.is_own => true,
            _ if top.call.0 == 0 => false,
            _ if is_store => !is_temporary || is_given && self.stack[self.depth - 2].is_own,
            _ => is_static(address),
        };
        if !counts {
            return;
        }
        let action = if is_store {
            Action::Store
        } else {
            Action::Load
        };
        let (instruction, mut access) = self.describe(top, phase, action, bytes, code);
        access.address = address as u64;
        if is_store {
            self.pending = Some(Pending {
                instruction,
                access,
                lives_in: (here..frame).contains(&address).then_some(frame),
                stays_mapped: is_temporary || is_static(address),
                only_if_static: is_temporary && !top.is_own,
            });
        } else {
            // SAFETY: the caller's promise.
            access.value = unsafe { memory::mapped(address, bytes) };
            log(instruction, access);
        }
    }

    fn describe(
        &self,
        frame: &Frame,
        phase: Phase,
        action: Action,
        bytes: u8,
        code: u64,
    ) -> (Instruction, Access) {
        let (place, callee) = match frame.call {
            (0, _) => (code, 0),
            call => call,
        };
        let instruction = Instruction {
            phase,
            action,
            bytes,
            place,
            callee,
            code,
            count: 0,
            hash: 0,
        };
        let access = Access {
            thread: self.number,
            activation: frame.activation,
            ..Access::default()
        };
        (instruction, access)
    }
}

fn log(instruction: Instruction, access: Access) {
    if let Some(recording) = &mut *lock(&RECORDING) {
        let time = TIME.fetch_add(1, Relaxed);
        recording.add(instruction, Access { time, ..access });
    }
}

fn is_static(address: usize) -> bool {
    (FOCUS.get()).is_some_and(|focus| focus.statics.contains(&focus.offset(address)))
}
