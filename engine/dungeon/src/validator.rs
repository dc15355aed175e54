//! Turning a log into a character that a server can trust.

use std::time::Duration;

use driftless::Session;
use sha2::{Digest, Sha256};

use crate::{FormatError, Game, Input, MS_PER_TICK, RULES, log, upgrade_log};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("the log was played on rules version {0}, and this validator has version {RULES}")]
    OtherRules(u32),
    #[error("the log's seed is not the one issued to this account")]
    WrongSeed,
    #[error("the log claims {claimed_ms} ms of play, and only {passed_ms} ms have passed")]
    TooLong { claimed_ms: u128, passed_ms: u128 },
    #[error("the log is of another character than the save")]
    OtherCharacter,
    #[error("the save is newer than its log, so play that goes on from it would not validate")]
    NewerSave,
    #[error(transparent)]
    Session(driftless::Refusal),
}

/// The seed that the server issues to `account`. Without the secret, a player can neither try
/// seeds in advance nor use someone else's log.
pub fn account_seed(secret: &[u8], account: &str) -> u64 {
    // The length keeps ("ab", "c") apart from ("a", "bc").
    let digest = Sha256::new()
        .chain_update((secret.len() as u64).to_le_bytes())
        .chain_update(secret)
        .chain_update(account)
        .finalize();
    u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
}

/// Replays `log` and returns the game that results, in flat memory. `passed` is the time, by the
/// server's clock, since it issued the seed.
///
/// # Errors
/// Every refusal comes before the first tick is played, so a bad log costs little.
pub fn validate(
    log: &[u8],
    secret: &[u8],
    account: &str,
    passed: Duration,
) -> Result<Game, Refusal> {
    let log = upgrade_log(log)?;
    let session = log::open(&log)?;
    if session.seed() != account_seed(secret, account) {
        return Err(Refusal::WrongSeed);
    }
    let (claimed_ms, passed_ms) = (claimed_ms(&session)?, passed.as_millis());
    if claimed_ms > passed_ms {
        return Err(Refusal::TooLong {
            claimed_ms,
            passed_ms,
        });
    }
    Ok(session.validate(|_, _| true)?)
}

/// Live play plus every absence in full. A clock that went backwards buys no time.
fn claimed_ms(session: &Session<'_>) -> Result<u128, Refusal> {
    let mut claimed = u128::from(session.ticks()) * u128::from(MS_PER_TICK);
    session.for_each_input(|_, inputs| {
        for input in inputs {
            if let Input::Absence { ms } = *input {
                claimed += u128::try_from(ms).unwrap_or(0);
            }
        }
        Ok(())
    })?;
    Ok(claimed)
}

impl From<driftless::Refusal> for Refusal {
    fn from(refusal: driftless::Refusal) -> Self {
        use driftless::Refusal as Cause;
        Self::Format(match refusal {
            Cause::OtherRules(Some(rules)) => return Self::OtherRules(rules),
            Cause::NoSession | Cause::OtherSimulation(_) => FormatError::WrongKind("log"),
            Cause::Empty => FormatError::Truncated,
            Cause::Damaged { .. } => FormatError::Checksum,
            Cause::Oversized { limit } => FormatError::Oversized { limit_bytes: limit },
            other => return Self::Session(other),
        })
    }
}
