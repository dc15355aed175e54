//! A device or a browser tab.

use serde::Serialize;

use crate::{Action, Reply, Request, SLOTS, Session};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Client {
    pub account: u8,
    pub screen: Screen,
    loads: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Screen {
    Menu,
    Loading { slot: u8 },
    Playing(Session),
}

impl Client {
    pub(crate) fn new(account: u8) -> Self {
        Self {
            account,
            screen: Screen::Menu,
            loads: 0,
        }
    }

    pub(crate) fn act(&mut self, action: Action, now_ms: u64) -> Option<Request> {
        match (action, &mut self.screen) {
            (Action::Register, _) => return Some(Request::Register),
            (Action::Submit(evidence), _) => return Some(Request::Submit(evidence)),
            (Action::Load { slot }, Screen::Menu | Screen::Loading { .. }) if slot < SLOTS => {
                self.screen = Screen::Loading { slot };
                self.loads += 1;
                let load = self.loads;
                return Some(Request::Claim { slot, load });
            }
            (Action::Close, Screen::Playing(session)) => {
                let last_write = session.write_if_changed(now_ms);
                self.screen = Screen::Menu;
                return last_write;
            }
            (Action::Close, _) => self.screen = Screen::Menu,
            (Action::Progress, Screen::Playing(session)) => session.progress(now_ms),
            (Action::Forge(forgery), Screen::Playing(session)) => session.forge(forgery, now_ms),
            (Action::StartCombat, Screen::Playing(session)) => session.in_combat = true,
            (Action::StopCombat, Screen::Playing(session)) => session.stop_combat(now_ms),
            _ => {}
        }
        None
    }

    pub(crate) fn autosave(&mut self, now_ms: u64) -> Option<Request> {
        match &mut self.screen {
            Screen::Playing(session) => session.autosave(now_ms),
            Screen::Menu | Screen::Loading { .. } => None,
        }
    }

    /// Any reply may be late, so each is checked against the session that is open now.
    pub(crate) fn receive(&mut self, reply: Reply, now_ms: u64) {
        match (reply, &mut self.screen) {
            (Reply::Loaded { load, claim, save }, &mut Screen::Loading { slot })
                if load == self.loads =>
            {
                self.screen = Screen::Playing(Session::open(slot, claim, save, now_ms));
            }
            (Reply::Written { slot, save }, Screen::Playing(session)) if slot == session.slot => {
                session.confirm(save);
            }
            (Reply::Superseded { slot, claim }, Screen::Playing(session))
                if slot == session.slot && claim == session.claim() =>
            {
                self.screen = Screen::Menu;
            }
            (Reply::Claimed { slot, claim }, Screen::Playing(session))
                if slot == session.slot && claim > session.claim() =>
            {
                self.screen = Screen::Menu;
            }
            _ => {}
        }
    }
}
