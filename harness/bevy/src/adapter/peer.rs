//! What differs between the live peers of one ggrs match.

use bevy_ggrs::ConfirmedFrameCount;
use bevy_ggrs::ggrs::InputStatus;
use driftless::hooks::{self, Blame};

use super::advice::{self, Advice};

/// How many frames later than in the plain run each try confirms a frame. With input delay, a peer can
/// have all inputs of a frame before it plays that.
const LAGS: [i32; 6] = [7, -2, 3, -1, 1, 5];

/// The peer that a run plays as. Only the self-check `varied` has another than the first, with no lag.
pub(super) struct Peer {
    pub(super) seat: usize,
    predicts: bool,
    lag: i32,
}

impl Peer {
    pub(super) fn choose(players: usize) -> Self {
        let Some(number) = hooks::variation().filter(|_| players > 1) else {
            return Self {
                seat: 0,
                predicts: false,
                lag: 0,
            };
        };
        let seat = 1 + number as usize % (players - 1);
        let lag = LAGS[number as usize % LAGS.len()];
        let is_moved = advice::vary(Blame::Presentation, || on_seat(seat));
        let predicts = advice::vary(Blame::Presentation, on_predictions);
        let lags = advice::vary(Blame::Presentation, || on_lag(lag));
        Self {
            seat: if is_moved { seat } else { 0 },
            predicts,
            lag: if lags { lag } else { 0 },
        }
    }

    /// Of a player who is connected.
    pub(super) fn status(&self, seat: usize) -> InputStatus {
        match self.predicts && seat != self.seat {
            true => InputStatus::Predicted,
            false => InputStatus::Confirmed,
        }
    }

    /// During the tick that follows `frame`.
    pub(super) fn confirmed(&self, frame: i32) -> ConfirmedFrameCount {
        ConfirmedFrameCount((frame - self.lag).max(-1))
    }
}

fn on_seat(seat: usize) -> Advice {
    Advice::new(
        format!("the local player is {seat}, and not 0"),
        "what only the local player sees or has, such as a marker that changes a query's order, \
         has changed the game; keep the rules apart from it",
    )
}

/// ggrs does not play a frame again whose prediction was right, so a peer may never see it confirmed.
fn on_predictions() -> Advice {
    Advice::new(
        "the other players' inputs are `InputStatus::Predicted`",
        "a right prediction is never played again, so treat `Predicted` as `Confirmed`",
    )
}

fn on_lag(lag: i32) -> Advice {
    let when = match lag {
        ..0 => format!("{} sooner, as with input delay", -lag),
        _ => format!("{lag} later, as with more latency"),
    };
    Advice::new(
        format!("frames are confirmed {when}"),
        "each peer has its own `ConfirmedFrameCount`, and `despawn_rollback` despawns only at that \
         frame; do not read it in a tick, and act where the despawn is asked for, not in an observer",
    )
}
