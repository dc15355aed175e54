//! A side that can show its states: who plays, and in which mode.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::bundle::Recorded;
use super::{Adapter, Limits, ModeSpec};
use crate::language::Traits;
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::model::scenario::session::Witness;

#[derive(Clone, Debug)]
pub enum Player {
    Live(Arc<Adapter>),
    /// A revision that has shipped. No replay can exist of a case that it cannot play, so such a
    /// case is no difference.
    Release {
        adapter: Arc<Adapter>,
        has_hung: Arc<AtomicBool>,
    },
    /// Plain runs that another machine played.
    Bundle(Arc<Recorded>),
    Session(Arc<Witness>, Arc<Traits>),
}

#[derive(Clone, Debug)]
pub struct Side {
    pub player: Player,
    pub spec: ModeSpec,
    pub limits: Arc<Limits>,
}

impl Side {
    fn new(player: Player, limits: &Arc<Limits>) -> Self {
        Self {
            player,
            spec: ModeSpec::PLAIN,
            limits: Arc::clone(limits),
        }
    }

    pub fn live(adapter: &Arc<Adapter>, spec: ModeSpec) -> Self {
        Self {
            spec,
            ..Self::plain(adapter)
        }
    }

    pub fn plain(adapter: &Arc<Adapter>) -> Self {
        Self::new(Player::Live(Arc::clone(adapter)), &adapter.limits)
    }

    pub fn release(adapter: Arc<Adapter>) -> Self {
        let (limits, has_hung) = (Arc::clone(&adapter.limits), Arc::default());
        Self::new(Player::Release { adapter, has_hung }, &limits)
    }

    pub fn bundle(recorded: &Arc<Recorded>, limits: &Arc<Limits>) -> Self {
        Self::new(Player::Bundle(Arc::clone(recorded)), limits)
    }

    pub fn session(witness: &Arc<Witness>, limits: &Arc<Limits>) -> Self {
        let traits = Arc::new(super::session::traits(witness.build.as_ref()));
        Self::new(Player::Session(Arc::clone(witness), traits), limits)
    }

    /// With another limit on how long it may go without progress.
    #[must_use]
    pub fn with_timeout(mut self, timeout: impl FnOnce(Duration) -> Duration) -> Self {
        Arc::make_mut(&mut self.limits).timeout = timeout(self.limits.timeout);
        self
    }

    pub fn witness(&self) -> Option<&Witness> {
        match &self.player {
            Player::Session(witness, _) => Some(witness),
            _ => None,
        }
    }

    pub fn with(&self, spec: ModeSpec) -> Self {
        Self {
            spec,
            ..Self::new(self.player.clone(), &self.limits)
        }
    }

    pub fn adapter(&self) -> Option<&Arc<Adapter>> {
        match &self.player {
            Player::Live(adapter) | Player::Release { adapter, .. } => Some(adapter),
            Player::Bundle(_) | Player::Session(..) => None,
        }
    }

    pub fn platform(&self) -> &str {
        match &self.player {
            Player::Live(adapter) | Player::Release { adapter, .. } => &adapter.engine.platform,
            Player::Bundle(recorded) => &recorded.name,
            Player::Session(witness, _) => &witness.name,
        }
    }

    pub fn traits(&self) -> &Traits {
        match &self.player {
            Player::Live(adapter) | Player::Release { adapter, .. } => &adapter.engine.traits,
            Player::Bundle(recorded) => &recorded.traits,
            Player::Session(_, traits) => traits,
        }
    }

    pub fn revision(&self) -> Option<&str> {
        self.adapter()?.revision.as_deref()
    }

    pub fn mode(&self) -> Mode {
        self.witness().map_or(self.spec.mode, |_| Mode::Session)
    }

    pub fn run(&self) -> Run {
        let saved_by = self.saver().and_then(|saver| saver.revision.clone());
        Run {
            platform: self.platform().to_owned(),
            revision: self.revision().map(str::to_owned),
            mode: self.mode(),
            saved_on: self.saver().map(|saver| saver.engine.platform.clone()),
            saved_by: saved_by.filter(|_| self.revision().is_none()),
        }
    }

    /// Whose save it continues, if it is a resumed run.
    pub fn saver(&self) -> Option<&Arc<Adapter>> {
        self.spec
            .saver()
            .filter(|_| self.spec.mode == Mode::Resumed)
    }
}
